package task

import (
	"slices"
	"time"
)

// isRequested reports whether a start follows from a manual run or a backfill.
// Somebody asked for each of those, so no later start takes its place.
func (s *Start) isRequested() bool { return s.Origin.Is(ByHand) || s.Origin.Is(ByBackfill) }

// isChainedSlot reports whether a start is a chained task's regular one for a slot.
func isChainedSlot(s *Start) bool { return s.Cause == ByChain && s.Origin == nil }

// admit queues a chained start, under the task's overlap and missed.
func (t *Task) admit(now Time, basis Basis, origin *Origin) {
	u := t.State.Upstream
	if basis.Slot <= now && (u.Basis == nil || basis.Slot >= u.Basis.Slot) {
		u.Basis = &basis
	}
	start := Start{
		Slot: basis.Slot, Due: now, Attempt: 1, Cause: ByChain,
		Origin: origin, Parents: basis.Parents, Inputs: basis.Inputs,
	}
	if !t.Active(now) || origin == nil && t.isFull() {
		t.skipChained(t.countable(start))
		if !t.Active(now) {
			t.passOver(start.Slot, origin, "it was paused or disabled")
		}
		return
	}
	t.enqueue(start)
	if f := t.State.Current; f != nil {
		t.skipOutlastedChained(now.Sub(f.StartedAt))
	}
	t.dropSurplus(&start)
}

// dropSurplus drops the oldest starts of this one's kind beyond those that may wait.
func (t *Task) dropSurplus(start *Start) {
	alike := func(s *Start) bool {
		return s.Cause == ByChain && (s.Origin == nil) == (start.Origin == nil) && s.isRequested() == start.isRequested()
	}
	room := 1
	if start.isRequested() || t.Spec.Missed == MissedAll && t.Spec.Schedule == "" {
		room = MaxChainBacklog
	}
	var waiting []*Start
	for i := range t.State.Queue {
		if queued := &t.State.Queue[i]; alike(queued) && !queued.Origin.Is(ByBackfill) {
			waiting = append(waiting, queued)
		}
	}
	if len(waiting) <= room {
		return
	}
	if start.Origin == nil {
		slices.SortStableFunc(waiting, func(a, b *Start) int { return int(a.Slot - b.Slot) })
	}
	surplus := waiting[:len(waiting)-room]
	for _, dropped := range t.dequeue(func(s *Start) bool { return slices.Contains(surplus, s) }) {
		t.countMissed(t.countable(dropped))
		if dropped.Origin != nil {
			t.passOver(dropped.Slot, dropped.Origin, "it fell behind")
		}
	}
}

// countable is 1 for a start whose loss is counted. A task with a schedule of
// its own makes one run of all that its parents bring.
func (t *Task) countable(start Start) int64 {
	if t.Spec.Schedule != "" && !start.isRequested() {
		return 0
	}
	return 1
}

// skipChained counts slots once for each shard, as countMissed does.
func (t *Task) skipChained(slots int64) { t.skip(slots * int64(max(t.Spec.Shards, 1))) }

// skipOutlastedChained is skipOutlasted for the slots that parents have brought.
func (t *Task) skipOutlastedChained(duration time.Duration) {
	f := t.State.Current
	if len(t.State.Queue) == 0 || !isChainedSlot(&f.Start) || t.waitsForRun() {
		return
	}
	outlasted := t.dequeue(func(s *Start) bool {
		return isChainedSlot(s) && s.Slot > f.Slot && s.Slot <= f.Slot.Add(duration)
	})
	f.Skipped += int64(len(outlasted))
	t.skip(int64(len(outlasted)))
}

// missChained drops and counts the chained starts that match.
func (t *Task) missChained(reason string, matches func(*Start) bool) {
	for _, start := range t.dequeue(func(s *Start) bool { return s.Cause == ByChain && matches(s) }) {
		t.countMissed(t.countable(start))
		t.passOver(start.Slot, start.Origin, reason)
	}
}

// mayStart reports whether a queued start may go now. One that somebody asked of
// an ancestor waits for a retry, which any other start would drop.
func (t *Task) mayStart(start *Start) bool { return t.State.Retry == nil || !start.isRequested() }

func (t *Task) takeChained(now Time) *Start {
	if limit := t.maxLateness(); limit > 0 && t.Spec.Schedule == "" {
		t.missChained("it could not start in time", func(s *Start) bool {
			return !s.isRequested() && now.Sub(s.Due) > limit
		})
	}
	for i := range t.State.Queue {
		if first := &t.State.Queue[i]; first.Cause == ByChain && t.mayStart(first) {
			return &t.dequeue(func(s *Start) bool { return s == first })[0]
		}
	}
	return nil
}

// replacement returns the first chained start that takes the place of the run in progress, or nil.
func (t *Task) replacement() *Start {
	i := slices.IndexFunc(t.State.Queue, func(s Start) bool {
		return s.Cause == ByChain && !s.Origin.Is(ByBackfill) && s.Due > t.State.Current.StartedAt
	})
	if i < 0 {
		return nil
	}
	return &t.State.Queue[i]
}

// startedAnew makes any first attempt of a task with a schedule of its own stand
// for the successes heard so far.
func (t *Task) startedAnew(start *Start) {
	if u := t.State.Upstream; u != nil && t.Spec.Schedule != "" && !start.isRequested() {
		t.dequeue(func(s *Start) bool { return s.Cause == ByChain && !s.isRequested() })
		u.useUp()
	}
}

// leaveChain drops the chained starts of a task that is paused, disabled or deleted.
func (t *Task) leaveChain() {
	t.missChained("it was paused or disabled", func(*Start) bool { return true })
	if !t.Deleted {
		return
	}
	for _, start := range t.starts() {
		if start.Origin.Is(ByBackfill) {
			t.passOver(start.Slot, start.Origin, "it was deleted")
		}
	}
}
