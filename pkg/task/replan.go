package task

// replan makes a change to when the task runs. Slots that were waiting still run
// if the change leaves them, and are counted if not. No other past
// slot becomes due.
func (t *Task) replan(now Time, change func()) {
	var waiting Span
	old, err := t.slots()
	if err == nil {
		if f := t.State.Current; f != nil {
			t.skipOutlasted(old, now.Sub(f.StartedAt))
		}
		waiting = t.takeWaiting(old, now)
	}
	change()
	if waiting.Count > 0 && !t.Active(now) {
		waiting = t.missStarted(old, waiting, now)
	}

	s, err := t.slots()
	after := max(now, t.State.LastSlot, t.PausedUntil()-1)
	switch {
	case t.Deleted || !t.Spec.IsEnabled() || t.PausedUntil() == Never:
		t.State.NextSlot = 0
	case err != nil:
		// Leave a lower bound for a node that can read the schedule.
		t.State.NextSlot = after + 1
	default:
		t.State.NextSlot = s.next(after)
	}
	if waiting.Count > 0 {
		t.placeWaiting(old, s, waiting, now, after)
	}
	if !t.Active(now) {
		t.leaveChain()
		t.giveUpRetry(now)
		t.restParts(now)
	}
	t.nudgeChildren()
	if t.Ancestry != nil && t.Version == t.Stored.Version {
		t.Decide(now) // after an edit, Link does
	}
	t.State.OverdueTold = false
}

// takeWaiting returns the slots that have come and are neither run nor counted.
func (t *Task) takeWaiting(s slots, now Time) Span {
	state := &t.State
	if state.NextSlot != 0 && state.NextSlot <= now {
		t.missParked()
		return s.span(state.NextSlot-1, now)
	}
	if parked := state.Parked; parked != nil && parked.Last.Add(t.jitter()) > now {
		state.Parked = nil
		return *parked
	}
	t.missParked()
	return Span{}
}

// missStarted counts the waiting slots whose start has come, and returns the rest.
func (t *Task) missStarted(s slots, waiting Span, now Time) Span {
	rest := s.span(max(waiting.First-1, now.Add(-t.jitter())), waiting.Last)
	t.countMissed(waiting.Count - rest.Count)
	if rest.Count == 0 {
		t.State.LastSlot = max(t.State.LastSlot, waiting.Last)
	}
	return rest
}

// placeWaiting decides on waiting slots under a new plan that begins after a time.
func (t *Task) placeWaiting(old, s slots, waiting Span, now, after Time) {
	pausedAtStart := t.PausedUntil() > max(now, waiting.First.Add(t.jitter()))
	if t.Spec.IsEnabled() && !pausedAtStart {
		if kept := t.stillWaiting(old, s, waiting, after); kept.Count > 0 {
			t.countMissed(waiting.Count - kept.Count)
			t.State.NextSlot = kept.First
			return
		}
	}
	t.State.Parked = &waiting
	if t.Deleted || t.Active(now) {
		t.missParked()
	}
}

// stillWaiting returns the waiting slots that a new plan leaves. Slots run in
// order, so it gives up those before a past slot that the plan adds.
func (t *Task) stillWaiting(old, s slots, waiting Span, until Time) Span {
	planned := s.span(waiting.First-1, until)
	if planned == waiting {
		return waiting
	}
	// Parked slots may be those of a still older plan.
	if planned.Count == 0 || old.span(waiting.First-1, waiting.Last) != waiting {
		return Span{}
	}
	// Only slots that could run are looked at.
	after := planned.Last - 1
	if t.Spec.Missed == MissedAll {
		after = s.beforeLatest(planned.First-1, until, MaxCatchUp)
	}
	for slot := s.next(after); slot != 0 && slot <= until; slot = s.next(slot) {
		if slot > waiting.Last || old.next(slot-1) != slot {
			after = slot
		}
	}
	return s.span(after, until)
}

func (t *Task) missParked() {
	if parked := t.State.Parked; parked != nil {
		t.countMissed(parked.Count)
		t.State.LastSlot, t.State.Parked = max(t.State.LastSlot, parked.Last), nil
	}
}
