package task

// Pause is an operator's stop. It belongs to the state, so no apply undoes it.
type Pause struct {
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	Since  Time   `json:"since"`
	Until  Time   `json:"until"` // Never for a pause without an end
}

// Paused returns the pause in force that lasts longest, or nil.
func (t *Task) Paused(now Time) *Pause {
	for _, p := range [...]*Pause{t.State.Pause, t.State.Hold} {
		if p != nil && p.Until > now && p.Until == t.PausedUntil() {
			return p
		}
	}
	return nil
}

// PausedUntil is when the task's last pause ends, or zero.
func (t *Task) PausedUntil() Time {
	var until Time
	for _, p := range [...]*Pause{t.State.Pause, t.State.Hold} {
		if p != nil {
			until = max(until, p.Until)
		}
	}
	return until
}

func (t *Task) forgetEndedPauses(now Time) {
	if t.PausedUntil() <= now {
		t.State.Pause, t.State.Hold = nil, nil
	}
}

// Pause stops the task until the given time, or Never. A run in progress goes on.
func (t *Task) Pause(now, until Time, by, reason string) {
	t.setPause(&t.State.Pause, Pause{By: by, Reason: reason, Since: now, Until: until})
}

// Hold is Pause for a pause of all tasks, which Release lifts on its own.
func (t *Task) Hold(now, until Time, by, reason string) {
	t.setPause(&t.State.Hold, Pause{By: by, Reason: reason, Since: now, Until: until})
}

func (t *Task) setPause(place **Pause, pause Pause) {
	now := pause.Since
	t.forgetEndedPauses(now)
	if earlier := t.Paused(now); earlier != nil {
		pause.Since = earlier.Since
	}
	t.replan(now, func() { *place = &pause })
}

// Resume lifts every pause and returns the slots that went by meanwhile. They
// do not run. It reports false if the task was not paused.
func (t *Task) Resume(now Time) (Span, bool) {
	pause := t.Paused(now)
	if pause == nil {
		return Span{}, false
	}
	t.replan(now, func() { t.State.Pause, t.State.Hold = nil, nil })
	if t.State.Backfill != nil {
		t.State.Backfill.Due = now
	}
	slots, err := t.slots()
	if err != nil || !t.Spec.IsEnabled() {
		return Span{}, true
	}
	return slots.span(max(pause.Since, t.State.LastSlot), now), true
}

// Release lifts a Hold. It is Resume, except that a task with a pause of its
// own stays paused.
func (t *Task) Release(now Time) (Span, bool) {
	if own := t.State.Pause; own != nil && own.Until > now {
		t.replan(now, func() { t.State.Hold = nil })
		return Span{}, false
	}
	return t.Resume(now)
}
