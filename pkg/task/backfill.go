package task

import (
	"fmt"
	"slices"
	"time"
)

// Backfill is a range of past slots that somebody asked to have run, in order.
type Backfill struct {
	Next    Time  `json:"next"`
	Last    Time  `json:"last"`
	Total   int64 `json:"total"`
	Started int64 `json:"started,omitempty"`
	Due     Time  `json:"due"`
	// Held means that the task's descendants are still at the slot before Next.
	Held bool `json:"held,omitempty"`
	// The range keeps the schedule that it was counted by, whatever is edited later.
	Schedule string        `json:"schedule"`
	Timezone string        `json:"timezone,omitempty"`
	Calendar *KeptCalendar `json:"calendar,omitempty"`
	// Values go to each of its starts.
	Values map[string]string `json:"values,omitempty"`
}

// slots ignores starts_at and ends_at: a person named the range.
func (b *Backfill) slots() (slots, error) {
	return b.Calendar.slots(b.Schedule, b.Timezone)
}

// StartBackfill queues the slots in [from, to) and returns them. For a dry run,
// call it and do not save the task.
func (t *Task) StartBackfill(now, from, to Time) (Span, error) {
	refuse := func(format string, args ...any) (Span, error) {
		return Span{}, refusal(fmt.Sprintf("cannot backfill task %q: ", t.Spec.Name) + fmt.Sprintf(format, args...))
	}
	b := &Backfill{Due: now, Schedule: t.Spec.Schedule, Timezone: t.Spec.Timezone, Calendar: t.keepCalendar(from, to)}
	slots, err := b.slots()
	switch {
	case err != nil:
		return refuse("%v", err)
	case t.Spec.External:
		return refuse("it is external, so something else starts its work")
	case b.Schedule == "" && t.State.Upstream.lead() != nil:
		return refuse("it takes its slots from %s; backfill that, or run this task with --slot",
			t.State.Upstream.lead().Name)
	case b.Schedule == "":
		return refuse("it has no schedule, and so no slots")
	case !t.Active(now):
		return refuse("it is paused or disabled; resume or enable it first")
	case t.State.Backfill != nil:
		return refuse("a backfill is under way; wait for it or cancel it")
	case from <= 0 || from >= to:
		return refuse("from must be after 1970 and before to")
	}
	span := slots.span(from-1, to-1)
	switch {
	case span.Count == 0:
		return refuse("its schedule has no slot in that range")
	case span.Last > now:
		return refuse("the range reaches into the future, to %s", span.Last.Std().Format(time.RFC3339))
	case span.Count > MaxBackfill:
		return refuse("the range has %d slots, and the limit is %d", span.Count, MaxBackfill)
	}
	b.Next, b.Last, b.Total = span.First, span.Last, span.Count
	t.State.Backfill = b
	return span, nil
}

// CancelBackfill drops the slots that have not started, and returns their
// count. A run in progress goes on.
func (t *Task) CancelBackfill(now Time) (int64, error) {
	s := &t.State
	running := s.Current != nil && s.Current.Cause == ByBackfill || t.hasRound(ByBackfill)
	retrying := s.Retry != nil && s.Retry.Cause == ByBackfill
	if s.Backfill == nil && !running && !retrying {
		return 0, refusal(fmt.Sprintf("task %q has no backfill under way", t.Spec.Name))
	}
	if retrying {
		t.giveUpRetry(now)
	}
	var dropped int64
	if b := s.Backfill; b != nil {
		dropped, s.Backfill = b.Total-b.Started, nil
	}
	return dropped, nil
}

// WorksForBackfill reports whether the task has a start left that follows from
// the backfill of the task with this id.
func (t *Task) WorksForBackfill(id int64) bool {
	return !t.Deleted && slices.ContainsFunc(t.starts(), func(s *Start) bool {
		return s.Origin.Is(ByBackfill) && s.Origin.Task == id
	})
}

// ReleaseBackfill lets a held backfill start its next slot.
func (t *Task) ReleaseBackfill(now Time) {
	t.State.Backfill.Held, t.State.Backfill.Due = false, now
}

// BackfillReach is what a backfill means for one descendant, if all goes well.
type BackfillReach struct {
	Task string
	Runs int64
	// Unrecorded counts the slots that a parent outside the backfill has no success for.
	Unrecorded int64
}

// CountBackfill works out the runs that the task's backfill leads to. The
// descendants come after their parents, and have an Ancestry.
func (t *Task) CountBackfill(now Time, descendants []*Task) (reaches []BackfillReach) {
	b := t.State.Backfill
	own, err := b.slots()
	if err != nil || len(descendants) == 0 {
		return nil
	}
	// For each slot of the backfill, the slot that a task runs, or zero.
	runs := map[int64][]Time{}
	for slot := b.Next; slot != 0 && slot <= b.Last; slot = own.next(slot) {
		runs[t.ID] = append(runs[t.ID], slot)
	}
	for _, d := range descendants {
		reach := BackfillReach{Task: d.Spec.Name}
		switch {
		case d.State.Upstream == nil || !d.Active(now):
			runs[d.ID] = make([]Time, len(runs[t.ID]))
		case len(d.State.Upstream.after()) == 1:
			runs[d.ID] = runs[d.State.Upstream.after()[0].ID]
		default:
			runs[d.ID], reach.Unrecorded = d.joinBackfill(now, t.ID, runs)
		}
		for _, slot := range runs[d.ID] {
			if slot != 0 {
				reach.Runs++
			}
		}
		reaches = append(reaches, reach)
	}
	return reaches
}

func (t *Task) joinBackfill(now Time, root int64, runs map[int64][]Time) (own []Time, unrecorded int64) {
	own = make([]Time, len(runs[root]))
	for i := range own {
		join := Join{Origin: &Origin{Task: root, Cause: ByBackfill}, Heard: map[int64]*SlotResult{}}
		brought := true
		for _, p := range t.State.Upstream.after() {
			if theirs, inside := runs[p.ID]; inside {
				join.Heard[p.ID] = &SlotResult{Slot: theirs[i], Conclusion: Conclusion{Outcome: Succeeded}}
				brought = brought && theirs[i] != 0
			}
		}
		if !brought {
			continue
		}
		switch g := t.pair(now, &join); {
		case g.obstacle == "":
			own[i] = g.Slot
		case g.unrecorded:
			unrecorded++
		}
	}
	return own, unrecorded
}

func (t *Task) takeBackfillSlot(now Time) *Start {
	b := t.State.Backfill
	slots, err := b.slots()
	if err != nil {
		t.postpone(now, err)
		return nil
	}
	start := &Start{Slot: b.Next, Due: max(b.Due, t.State.FreeSince), Attempt: 1, Cause: ByBackfill, Values: b.Values}
	b.Started++
	b.Next, b.Due = slots.next(b.Next), now
	if b.Next == 0 || b.Next > b.Last {
		t.State.Backfill = nil
	}
	return start
}
