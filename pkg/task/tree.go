package task

import (
	"cmp"
	"maps"
	"slices"
)

// ParentsFirst orders tasks, given by name, so that each comes after its parents.
func ParentsFirst(byName map[string]*Task) []*Task {
	ordered := make([]*Task, 0, len(byName))
	seen := make(map[string]bool, len(byName))
	var visit func(name string)
	visit = func(name string) {
		t := byName[name]
		if t == nil || seen[name] {
			return
		}
		seen[name] = true
		for _, parent := range t.Spec.Parents() {
			visit(parent)
		}
		ordered = append(ordered, t)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		visit(name)
	}
	return ordered
}

// Following picks the descendants, given parents first, that a success of the root
// leads to. Only a backfill goes through a task that has a schedule of its own.
func Following(root *Task, descendants []*Task, cause Cause) (following []*Task) {
	reached := map[string]bool{root.Spec.Name: true}
	for _, t := range descendants {
		below := slices.ContainsFunc(t.Spec.After, func(parent string) bool { return reached[parent] })
		if below && (t.Spec.Schedule == "" || cause == ByBackfill) {
			reached[t.Spec.Name] = true
			following = append(following, t)
		}
	}
	return following
}

// ResultOfRuns is a slot's result, given its recorded runs, newest first. A task
// with parts has succeeded if the latest run of each has.
func ResultOfRuns(spec *Spec, runs []Run) *SlotResult {
	var round Round
	seen := map[string]bool{}
	for _, run := range runs {
		if !seen[run.Part] {
			seen[run.Part] = true
			round.note(run.Part, Conclusion{Number: run.Number, Outcome: run.Outcome, Error: run.Error, Outputs: run.Outputs})
		}
	}
	round.Parts = max(len(seen), spec.Shards)
	round.Incomplete = round.Incomplete || len(seen) < spec.Shards
	return &SlotResult{Slot: At(runs[0].Slot), Conclusion: round.conclusion()}
}

// RecallLatest gives a task that has just come into a chain the result of its
// latest slot, and takes it from one that has left.
func (t *Task) RecallLatest(recorded func() *SlotResult) {
	s := &t.State
	switch {
	case !s.Followed && s.Upstream == nil:
		s.Latest = nil
	case s.Latest == nil:
		s.Latest = recorded()
	}
	if s.Latest != nil {
		s.Latest.Outputs = nil
	}
}

// The states of a Step, besides the outcomes of its run.
const (
	StepIdle     = "idle"
	StepWaiting  = "waiting"
	StepDue      = "due"
	StepRetrying = "retrying"
	StepSkipped  = "skipped"
)

// Step is how a task's latest slot stands.
type Step struct {
	State  string
	Slot   Time
	Number int64
	Detail string
}

// Step describes the latest slot that has come, for a task in a chain.
func (t *Task) Step(now Time) Step {
	s, step := &t.State, Step{State: StepIdle}
	if latest := s.Latest; latest != nil {
		step = Step{cmp.Or(string(latest.Outcome), StepSkipped), latest.Slot, latest.Number, latest.Error}
	}
	hasSlots := t.Spec.Schedule != "" || s.Upstream.lead() != nil
	consider := func(start *Start, candidate Step) {
		candidate.Slot = start.Slot
		if start.Slot == step.Slot || start.Slot > step.Slot && (!hasSlots || t.isOwnSlot(start)) {
			step = candidate
		}
	}
	for row := range t.Rows() {
		for i := range row.State.Queue {
			consider(&row.State.Queue[i], Step{State: StepDue})
		}
		if retry := row.State.Retry; retry != nil {
			consider(&retry.Start, Step{State: StepRetrying, Number: row.State.Number, Detail: retry.Error})
		}
	}
	for row := range t.Rows() {
		if f := row.State.Current; f != nil {
			consider(&f.Start, Step{State: string(Running), Number: row.State.Number})
		}
	}
	if step.State == string(Running) {
		return step
	}
	if t.slotDueAt() <= now {
		return Step{State: StepDue, Slot: s.NextSlot}
	}
	if u := s.Upstream; u != nil && len(u.Awaited) > 0 {
		if first := u.Awaited[0]; first.For > step.Slot && min(first.For, first.Slot) <= now {
			return Step{State: StepWaiting, Slot: first.For, Detail: "for " + first.Parent}
		}
	}
	return step
}
