package task

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/schedule"
)

// A chained task takes its slots from a source: the scheduled ancestor that runs
// least often. Parents tell their children of each result in a Verdict, and of
// how far they have settled their slots, so that a child also knows of those
// that will never run. link.go works out the source, hear.go keeps the books,
// join.go pairs the slots of parents, and backlog.go queues the starts.

// MaxChainBacklog bounds the slots that wait for a parent, and those that wait to start.
const MaxChainBacklog = 100

// ChainState is a task's place in its chain. It is empty for a task in none.
type ChainState struct {
	Upstream *Upstream `json:"upstream,omitempty"`
	// ParentPeriod is how often the parent that last made the task due runs.
	ParentPeriod Duration `json:"parent_period,omitempty"`
	// Followed means that other tasks run after this one.
	Followed bool `json:"followed,omitempty"`
	// Latest is how the latest slot ended, without its outputs.
	Latest *SlotResult `json:"latest,omitempty"`
}

// SlotResult is how a slot ended, after any retries. It has no outcome if the slot
// did not run. Its outputs include those of the task's ancestors.
type SlotResult struct {
	Slot Time `json:"slot"`
	Conclusion
	// Regular marks the schedule's own run of the slot, and not a repeat.
	Regular bool `json:"regular,omitempty"`
	// Covers is the time until which the task had no later slot to run.
	Covers Time `json:"covers,omitempty"`
}

// Origin is a run outside the schedule. The starts that follow from it carry it,
// so that a join with several ways down from it waits for them all, and runs once.
type Origin struct {
	Task   int64 `json:"task"`
	Number int64 `json:"number,omitempty"`
	// Cause is ByChain for a failure handler, and for a child with a schedule of its own.
	Cause Cause `json:"cause"`
}

// Is reports whether there is an origin, and it has this cause.
func (o *Origin) Is(cause Cause) bool { return o != nil && o.Cause == cause }

// Verdict is what a task tells its children. One without a slot only has them
// look again at how far the task has got.
type Verdict struct {
	SlotResult
	// Origin is nil for a regular result.
	Origin *Origin
	// Period is how soon the next verdict may follow, or zero if nothing says.
	Period Duration
}

// Ancestry is what the rules look up about the tasks above a child.
type Ancestry interface {
	// Task returns the task with this id, or nil.
	Task(id int64) *Task
	// Reaches reports whether the runs that follow from the origin lead to this task.
	Reaches(origin Origin, id int64) bool
	// Recorded returns the latest result of a slot in a task's history, or nil.
	Recorded(id int64, slot Time) *SlotResult
}

// Parents lists the tasks that this one runs after, each once.
func (s *Spec) Parents() []string {
	parents := slices.Concat(s.After, s.AfterFailure)
	slices.Sort(parents)
	return slices.Compact(parents)
}

// ZoneName names the zone of the task's dates: its own, or else its parents'.
// It is "" for UTC.
func (t *Task) ZoneName() string {
	u := t.whole().State.Upstream
	if u == nil || t.Spec.Schedule != "" {
		return t.Spec.Timezone
	}
	return cmp.Or(t.Spec.Timezone, u.Zone)
}

// Zone is the zone that ZoneName names, or UTC on a node that does not know it.
func (t *Task) Zone() *time.Location {
	zone, err := schedule.Zone(t.ZoneName())
	if err != nil {
		return time.UTC
	}
	return zone
}

// isOwnSlot reports whether a start is the regular one of a slot of this task.
func (t *Task) isOwnSlot(start *Start) bool {
	return start.Cause == BySchedule || start.Cause == ByChain && start.Origin == nil && t.State.Upstream.lead() != nil
}

func (t *Task) giveVerdict(start *Start, result Conclusion) {
	s := &t.State
	verdict := Verdict{
		SlotResult: SlotResult{Slot: start.Slot, Conclusion: result, Regular: t.isOwnSlot(start)},
		Origin:     start.Origin, Period: t.period(start.Slot),
	}
	if !verdict.Regular && (start.Origin == nil || start.Origin.Task == t.ID) {
		verdict.Origin = &Origin{Task: t.ID, Number: result.Number, Cause: start.Cause}
	}
	if s.Followed || s.Upstream != nil {
		t.noteLatest(verdict)
	}
	if len(start.Inputs) > 0 {
		verdict.Outputs = maps.Clone(start.Inputs)
		maps.Copy(verdict.Outputs, result.Outputs)
	}
	if s.Followed && start.Cause == ByBackfill && s.Backfill != nil {
		held := *s.Backfill // copies of a task share it
		held.Held, s.Backfill = true, &held
	}
	t.Effects.Verdicts = append(t.Effects.Verdicts, verdict)
}

// nudgeChildren has the children look again at how far the task has got.
func (t *Task) nudgeChildren() {
	if t.State.Followed {
		t.Effects.Verdicts = append(t.Effects.Verdicts, Verdict{})
	}
}

func (t *Task) noteLatest(verdict Verdict) {
	latest := cmp.Or(t.State.Latest, new(SlotResult))
	hasSlots := t.Spec.Schedule != "" || t.State.Upstream.lead() != nil
	switch {
	case verdict.Regular && verdict.Slot >= latest.Slot:
	case verdict.Regular || verdict.Outcome == "":
		return
	case hasSlots && verdict.Slot != latest.Slot:
		return
	}
	verdict.Outputs = nil
	t.State.Latest = new(verdict.SlotResult)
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

// starts lists the starts that have not come to their final result.
func (t *Task) starts() []*Start {
	s := &t.State
	var starts []*Start
	if s.Current != nil && !s.Current.Orphaned {
		starts = append(starts, &s.Current.Start)
	}
	if s.Retry != nil {
		starts = append(starts, &s.Retry.Start)
	}
	for i := range s.Rounds {
		starts = append(starts, &s.Rounds[i].Start)
	}
	for i := range s.Queue {
		starts = append(starts, &s.Queue[i])
	}
	return starts
}

// settled is the time up to which every slot has its verdict, or will never run.
func (t *Task) settled(now Time) Time {
	s, until := &t.State, now
	if s.NextSlot != 0 {
		until = min(until, s.NextSlot-1)
	}
	if s.Parked != nil {
		until = min(until, s.Parked.First-1)
	}
	if lead := s.Upstream.lead(); lead != nil {
		until = min(until, lead.Settled)
		for _, join := range s.Upstream.Joins {
			if join.Origin == nil {
				until = min(until, join.Slot-1)
			}
		}
	}
	for _, start := range t.starts() {
		if t.isOwnSlot(start) {
			until = min(until, start.Slot-1)
		}
	}
	return until
}

// patience is how long after a slot the task may take to end it, with all its
// attempts and its ancestors'.
func (t *Task) patience() Duration {
	attempts := time.Duration(t.Spec.Retries + 1)
	each := cmp.Or(t.Spec.Timeout.Std(), DefaultTimeout)
	if t.Spec.Retries > 0 {
		each += t.backoff(t.Spec.Retries)
	}
	total := t.jitter() + attempts*min(each, longestDuration/attempts)
	if u := t.State.Upstream; u.lead() != nil {
		total += u.Delay.Std()
	}
	return Duration(min(total, longestDuration))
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
