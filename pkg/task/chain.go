package task

import (
	"cmp"
	"slices"
	"time"
)

// ChainState is what a task has heard from its parents.
type ChainState struct {
	Parents []string `json:"parents,omitempty"` // succeeded since the last start
	// ParentPeriod is how often the parent that last made the task due runs.
	ParentPeriod Duration `json:"parent_period,omitempty"`
}

// Verdict is the final result of a slot, after any retries.
type Verdict struct {
	Slot   Time
	Failed bool
	// Period is how soon the next verdict may follow, or zero if nothing says.
	Period Duration
}

func (t *Task) giveVerdict(start *Start, result Conclusion) {
	if result.Outcome == Succeeded || result.Outcome.IsFailure() {
		verdict := Verdict{Slot: start.Slot, Failed: result.Outcome.IsFailure(), Period: t.period(start.Slot)}
		t.Effects.Verdicts = append(t.Effects.Verdicts, verdict)
	}
}

// period is the gap from the task's latest slot to its next, or its parent's.
func (t *Task) period(slot Time) Duration {
	s := &t.State
	if s.NextSlot == 0 {
		return s.ParentPeriod
	}
	own := Duration(max(s.NextSlot.Sub(max(slot, s.LastSlot)), time.Second))
	return min(own, cmp.Or(s.ParentPeriod, own))
}

// Parents lists the tasks that this one runs after, each once.
func (s *Spec) Parents() []string {
	parents := slices.Concat(s.After, s.AfterFailure)
	slices.Sort(parents)
	return slices.Compact(parents)
}

// Hear takes note of a parent's verdict, and makes the task due if that was
// what it waited for. Verdicts that come before it starts make one run.
func (t *Task) Hear(now Time, parent string, verdict Verdict) {
	s := &t.State
	if !t.Active(now) {
		return
	}
	if verdict.Failed && !slices.Contains(t.Spec.AfterFailure, parent) {
		return
	}
	if !verdict.Failed {
		if !slices.Contains(t.Spec.After, parent) {
			return
		}
		if !slices.Contains(s.Parents, parent) {
			s.Parents = append(s.Parents, parent)
		}
		if len(t.AwaitedParents()) > 0 {
			return
		}
	}
	start := Start{Slot: verdict.Slot, Due: now, Attempt: 1, Cause: ByChain}
	if earlier := t.takeQueued(ByChain); earlier != nil {
		start.Due = earlier.Due
	}
	t.enqueue(start)
	s.ParentPeriod = verdict.Period
}

func (t *Task) takeChained(Time) *Start { return t.takeQueued(ByChain) }

// startedAnew makes any first attempt stand for the successes heard so far.
func (t *Task) startedAnew() {
	t.dequeue(causedBy(ByChain))
	t.State.Parents = nil
}

// AwaitedParents lists the tasks in after that have not succeeded since this
// one last started.
func (t *Task) AwaitedParents() []string {
	return slices.DeleteFunc(slices.Clone(t.Spec.After), func(parent string) bool {
		return slices.Contains(t.State.Parents, parent)
	})
}

// FollowsOn reports whether the tick that caused this change should claim the
// task even outside its window. A scheduled run never leads to another
// scheduled run this way, so every tick ends.
func (t *Task) FollowsOn(now Time) bool {
	if t.State.Current != nil || t.requestDueAt() > now {
		return false
	}
	ended := t.Effects.Recorded
	return t.Queued(ByHand) != nil || ended == nil || ended.Run.Cause != BySchedule || t.slotDueAt() > now
}
