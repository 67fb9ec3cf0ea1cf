package task

import (
	"cmp"
	"time"
)

// postponement keeps a task that a node cannot read from blocking the head of
// the queue, and is long enough to keep no default tick open.
const postponement = 70 * time.Second

// Holder is the node that claims a run, and the lease that it does so under.
type Holder struct {
	Node  string
	Lease int64
	// Timeout is the node's for a task that sets none. Zero is DefaultTimeout.
	Timeout time.Duration
}

// DueAt is the earliest time at which a claim has work to do, or Never. While
// a run is in progress it is when that run was due, so that the index on it
// also finds running tasks.
func (t *Task) DueAt() Time {
	s := &t.State
	if s.Current != nil {
		return s.Current.Due
	}
	if s.Retiring || t.isFull() {
		return max(t.dealDueAt(), s.Postponed)
	}
	return max(min(t.slotDueAt(), t.requestDueAt()), s.Postponed)
}

func (t *Task) slotDueAt() Time {
	if t.State.NextSlot == 0 {
		return Never
	}
	return t.State.NextSlot.Add(t.jitter())
}

// requestDueAt is when the earliest start outside the schedule is due.
func (t *Task) requestDueAt() Time {
	s, due := &t.State, Never
	for i := range s.Queue {
		if t.mayStart(&s.Queue[i]) {
			due = min(due, s.Queue[i].Due)
		}
	}
	if s.Retry != nil {
		return min(due, s.Retry.Due)
	}
	if s.Backfill != nil && !s.Backfill.Held && t.Spec.IsEnabled() && !t.hasRound(ByBackfill) {
		due = min(due, max(s.Backfill.Due, t.PausedUntil()))
	}
	return due
}

// NextRunAt is when the task should start next, or Never.
func (t *Task) NextRunAt(now Time) Time {
	if t.State.Current == nil && !t.State.Retiring && !t.isFull() {
		return t.DueAt()
	}
	due := t.slotDueAt()
	if s, err := t.slots(); err == nil && due <= now && !t.waitsForRun() {
		due = Never
		if slot := s.next(now.Add(-t.jitter())); slot != 0 {
			due = slot.Add(t.jitter())
		}
	}
	if manual := t.Queued(ByHand); manual != nil {
		due = min(due, manual.Due)
	}
	return due
}

// OverdueAt is when the task will count as overdue unless it starts, or Never.
// Time spent behind its own run does not count.
func (t *Task) OverdueAt() Time {
	due := min(t.slotDueAt(), t.requestDueAt(), t.ParentsDueAt())
	s := &t.State
	unawaited := t.IsPart() && len(s.Queue) > 0 && s.Queue[0].Round == 0
	if s.Current != nil || due == Never || s.Retiring || t.isFull() || unawaited {
		return Never
	}
	return max(due, t.State.FreeSince).Add(OverdueAfter)
}

// OverdueBy is how long an overdue task has waited, and zero for any other.
func (t *Task) OverdueBy(now Time) time.Duration {
	at := Never
	for row := range t.Rows() {
		at = min(at, row.OverdueAt())
	}
	if at <= now {
		return now.Sub(at) + OverdueAfter
	}
	return 0
}

// Claim starts the task's most pressing due run, and reports whether there was
// one. Either way the task is no longer due afterwards. The caller has made
// sure, under a lock, that it is not running.
func (t *Task) Claim(now Time, holder Holder) bool {
	s := &t.State
	slots, err := t.slots()
	if err != nil {
		t.postpone(now, err)
		return false
	}
	s.Problem, s.Postponed = "", 0
	t.forgetEndedPauses(now)
	if t.Active(now) {
		t.missParked()
	}

	if t.deals() {
		s.OverdueTold = false
		t.deal(slots, now)
		return false
	}
	start := t.takeStart(slots, now)
	if start == nil {
		return false
	}
	if start.Attempt == 1 {
		t.giveUpRetry(now)
	}
	whole := t.whole()
	s.Number = cmp.Or(start.Number, whole.NextNumber())
	if t.IsPart() {
		whole.State.Number = max(whole.State.Number, s.Number)
		whole.State.PartsRunning++
		s.Unreported, whole.State.Unreported = s.Unreported+whole.State.Unreported, 0
	} else if start.Attempt == 1 {
		t.startedAnew(start)
	}
	start.Number, start.Due = 0, min(start.Due, now)
	start.Values = t.Spec.valuesOf(start)
	s.Current = &Flight{
		Start: *start, StartedAt: now, Node: holder.Node, Lease: holder.Lease, Seated: t.Spec.Group != "",
		Deadline: now.Add(cmp.Or(t.Spec.Timeout.Std(), holder.Timeout, DefaultTimeout)),
		NextDue:  whole.expectedAgain(now), Missed: s.Unreported,
	}
	s.Unreported, s.OverdueTold = 0, false
	return true
}

// takeStart picks among the due starts. Manual runs go first, so that runs start
// in the order of their numbers.
func (t *Task) takeStart(slots slots, now Time) *Start {
	if t.IsPart() {
		return t.takeDealt(now)
	}
	if start := t.takeQueued(ByHand); start != nil {
		return start
	}
	if slot, ok := t.takeSlot(slots, now); ok {
		return &Start{Slot: slot, Due: slot.Add(t.jitter()), Attempt: 1, Cause: BySchedule}
	}
	if t.requestDueAt() > now {
		return nil
	}
	if start := t.takeChained(now); start != nil || t.requestDueAt() > now {
		return start
	}
	if t.State.Retry != nil {
		return t.takeRetry(now)
	}
	return t.takeBackfillSlot(now)
}

func (t *Task) postpone(now Time, problem error) {
	t.State.Problem, t.State.Postponed = Storable(problem.Error()), now.Add(postponement)
}

// Holds reports whether the given run is still the task's run in progress.
// It is the guard on recording: a run that was swept has no say any more.
func (t *Task) Holds(number, lease int64) bool {
	return t.State.Current != nil && t.State.Number == number && t.State.Current.Lease == lease
}

// RunsAs reports whether the task's run in progress is that of a claim. After a
// lost commit, the same lease can get the same number for another slot.
func (t *Task) RunsAs(claim *Task) bool {
	f, claimed := t.State.Current, claim.State.Current
	return t.Holds(claim.State.Number, claimed.Lease) && f.Slot == claimed.Slot && f.Cause == claimed.Cause
}

// StopAt is when the holder should cancel the run in progress, and why. It is
// zero if nothing says so.
func (t *Task) StopAt() (Time, string) {
	switch f := t.State.Current; {
	case f == nil:
		return 0, ""
	case f.Stop != "":
		return f.Due, f.Stop
	case t.Spec.Overlap != OverlapReplace || t.IsPart():
		return 0, ""
	case t.replacement() != nil:
		return t.replacement().Due, "replaced by a chained run"
	case t.slotDueAt() > f.StartedAt && t.slotDueAt() != Never:
		// A slot that was waiting before this run began, as in a catch-up,
		// takes its turn instead.
		return t.slotDueAt(), "replaced by the next slot"
	}
	return 0, ""
}
