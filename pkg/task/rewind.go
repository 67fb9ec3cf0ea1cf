package task

import (
	"slices"
	"time"
)

// ClockSlack is how far a stored time may lie ahead of a reading of the
// database's clock that is right. Others commit while a transaction reads.
const ClockSlack = 10 * time.Second

// AheadOf reports whether t, the time of something that has happened, lies in
// the future.
func (t Time) AheadOf(now Time) bool { return t > now.Add(ClockSlack) }

// Latest is the latest time at which something has happened to the task.
func (t *Task) Latest() Time {
	s := &t.State
	return max(s.LastSlot.Add(-t.earliness()), s.LastRunAt, s.LastSuccessAt, s.FreeSince)
}

// RunsEarly reports whether the run in progress belongs to the future. Its end
// would put the task's times ahead again.
func (t *Task) RunsEarly(now Time) bool {
	f := t.State.Current
	return f != nil && (f.StartedAt.AheadOf(now) || f.Cause == BySchedule && f.Slot.AheadOf(now.Add(t.earliness())))
}

// NeedsRewind reports whether Rewind would change the task.
func (t *Task) NeedsRewind(now Time) bool {
	trial := *t
	trial.Parts = nil // their times are never later than their owner's
	return trial.Rewind(now)
}

// Rewind brings the times that were stored while the clock was ahead back to
// now, and reports whether there were any. It leaves a task that RunsEarly: its
// holder and the sweeper must go on agreeing on the run's grace.
func (t *Task) Rewind(now Time) bool {
	if t.RunsEarly(now) {
		return false
	}
	if t.Spec.External && t.State.LastSlot > now && !t.Latest().AheadOf(now) {
		return false // it has had an early ping
	}
	s, r := &t.State, rewinder{now: now}
	s.Retry = r.retry(s.Retry, s.FreeSince)
	s.Queue = r.queue(s.Queue)
	s.Pause, s.Hold = r.pause(s.Pause), r.pause(s.Hold)
	s.Backfill = r.backfill(s.Backfill)
	for _, at := range []*Time{&s.LastSlot, &s.LastRunAt, &s.LastSuccessAt, &s.FreeSince} {
		*at = r.past(*at)
	}
	if s.Parked != nil && s.Parked.Last.AheadOf(now) {
		s.Parked, r.changed = nil, true // their time is still to come
	}
	if s.Postponed.AheadOf(now.Add(postponement)) {
		s.Postponed = r.past(s.Postponed)
	}
	if !t.IsPart() {
		s.NextSlot = r.nextSlot(t)
	}
	for _, part := range t.Parts {
		part.Rewind(now)
	}
	return r.changed
}

// Rewound is Rewind for the pause of all tasks.
func (p *Pause) Rewound(now Time) *Pause { return (&rewinder{now: now}).pause(p) }

// rewinder returns a copy of whatever it changes, so that NeedsRewind can try
// it on a shallow copy of a task.
type rewinder struct {
	now     Time
	changed bool
}

func (r *rewinder) past(at Time) Time {
	if !at.AheadOf(r.now) {
		return at
	}
	r.changed = true
	return r.now
}

// slot is past for a slot, which is a whole second.
func (r *rewinder) slot(slot Time) Time { return At(r.past(slot).Std().Truncate(time.Second)) }

func (r *rewinder) retry(stored *Retry, failedAt Time) *Retry {
	if stored == nil {
		return nil
	}
	retry := *stored
	retry.Due += r.past(failedAt) - failedAt
	if retry.Cause == BySchedule {
		// Its run would otherwise skip every slot up to this one.
		retry.Slot = r.slot(retry.Slot)
	}
	return &retry
}

func (r *rewinder) queue(stored []Start) []Start {
	queue := slices.Clone(stored)
	for i := range queue {
		if start := &queue[i]; start.Due.AheadOf(r.now) {
			start.Slot, start.Due = r.slot(start.Slot), r.past(start.Due)
		}
	}
	return queue
}

// pause keeps the length of a timed pause.
func (r *rewinder) pause(stored *Pause) *Pause {
	if stored == nil || !stored.Since.AheadOf(r.now) {
		return stored
	}
	pause := *stored
	pause.Since = r.past(stored.Since)
	if pause.Until != Never {
		pause.Until += pause.Since - stored.Since
	}
	return &pause
}

func (r *rewinder) backfill(stored *Backfill) *Backfill {
	if stored == nil || !stored.Due.AheadOf(r.now) {
		return stored
	}
	backfill := *stored
	backfill.Due = r.past(stored.Due)
	return &backfill
}

// nextSlot is the task's own, unless that passes over a slot still to come.
func (r *rewinder) nextSlot(t *Task) Time {
	stored := t.State.NextSlot
	if t.Deleted || !t.Spec.IsEnabled() || t.PausedUntil() == Never || stored != 0 && !stored.AheadOf(r.now) {
		return stored
	}
	after := max(r.now, t.State.LastSlot, t.PausedUntil()-1)
	slots, err := t.slots()
	if err != nil {
		// An earlier bound is as good, for a node that can read the schedule.
		if r.changed && stored != 0 {
			return after + 1
		}
		return stored
	}
	// With nothing else ahead, a slot within the slack may have been passed rightly.
	surely := after.Add(ClockSlack)
	if r.changed {
		surely = after
	}
	coming := slots.next(surely)
	if coming == 0 || stored != 0 && stored <= coming {
		return stored
	}
	r.changed = true
	return slots.next(after)
}
