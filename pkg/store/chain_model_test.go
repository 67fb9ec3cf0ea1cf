package store

import (
	flags "flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

var chainSeeds = flags.Int("chain-seeds", 6, "how many random histories the model of chains goes through")

const day = 24 * time.Hour

// modelStep is a task of the model. The test says for itself what each should stand on.
type modelStep struct {
	task.Spec
	// hour is that of its daily slot. Its parents' slots lie so many hours from its own.
	hour    int
	offsets map[string]int
}

var modelSteps = []modelStep{
	{Spec: task.Spec{Name: "orders", Schedule: "0 2 * * *", Jitter: task.Duration(2 * time.Hour)}, hour: 2},
	{Spec: task.Spec{Name: "prices", Schedule: "0 3 * * *", Retries: 1, Missed: task.MissedAll}, hour: 3},
	{Spec: task.Spec{Name: "late", Schedule: "0 23 * * *", Missed: task.MissedSkip}, hour: 23},
	{Spec: task.Spec{Name: "early", Schedule: "0 1 * * *", Overlap: task.OverlapAllow, Missed: task.MissedAll}, hour: 1},
	{Spec: task.Spec{Name: "rates", Schedule: "0 */4 * * *"}},
	{task.Spec{Name: "load", After: []string{"orders", "prices"}}, 3, map[string]int{"orders": -1}},
	{task.Spec{Name: "left", After: []string{"load"}, Retries: 2}, 3, nil},
	{task.Spec{Name: "right", After: []string{"load"}, Overlap: task.OverlapQueue, Missed: task.MissedAll}, 3, nil},
	{task.Spec{Name: "report", After: []string{"left", "right", "orders"}}, 3, map[string]int{"orders": -1}},
	{
		task.Spec{Name: "night", After: []string{"late", "early"}, Overlap: task.OverlapAllow},
		1, map[string]int{"late": -2},
	},
	{task.Spec{Name: "morning", After: []string{"night"}, MaxLateness: task.Duration(3 * time.Hour)}, 1, nil},
	{task.Spec{Name: "priced", After: []string{"orders", "rates"}, Overlap: task.OverlapReplace}, 2, nil},
}

func modelStepOf(name string) *modelStep {
	return &modelSteps[slices.IndexFunc(modelSteps, func(s modelStep) bool { return s.Name == name })]
}

func (s *modelStep) isSlot(slot task.Time) bool {
	return slot.Std().Sub(slot.Std().Truncate(day)) == time.Duration(s.hour)*time.Hour
}

// descends reports whether the step runs after the named one, directly or not.
func (s *modelStep) descends(name string) bool {
	return slices.ContainsFunc(s.After, func(p string) bool { return p == name || modelStepOf(p).descends(name) })
}

type chainModel struct {
	*pipeline
	random *rand.Rand
	// With both of these, a pause can drop what a manual run led to, which is counted beside the slots.
	pausesChildren, runsByHand bool

	manualRuns int64
	regular    map[string]map[task.Time]bool
	// owed counts the slots that backfills have sent down to a task, and backfilled those that it ran.
	owed, backfilled map[string]int64
}

func TestNoChildStandsOnMismatchedSlotsAndEverySlotIsRunOrCounted(t *testing.T) {
	t.Parallel()
	for seed := range *chainSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			var specs []task.Spec
			m := &chainModel{
				random: rand.New(rand.NewPCG(uint64(seed), 0)), pausesChildren: seed%3 != 0, runsByHand: seed%3 != 1,
				regular: map[string]map[task.Time]bool{}, owed: map[string]int64{}, backfilled: map[string]int64{},
			}
			for _, step := range modelSteps {
				specs = append(specs, step.Spec)
				m.regular[step.Name] = map[task.Time]bool{}
			}
			m.pipeline = newPipeline(open(t, filepath.Join(t.TempDir(), "model.db")), specs...)
			m.started = m.checkStart
			for range 300 {
				m.step()
			}
			m.checkTotals()
		})
	}
}

func (m *chainModel) step() {
	step := &modelSteps[m.random.IntN(len(modelSteps))]
	switch n := m.random.IntN(100); {
	case n < 25:
		m.advance(time.Duration(1+m.random.IntN(6*60)) * time.Minute)
		m.tick()
	case n < 27:
		m.advance(2*day + time.Second) // no ticks
	case n < 30 && (m.pausesChildren || step.Schedule != ""):
		until := []task.Time{task.Never, m.now().Add(5 * time.Hour), m.now().Add(2 * day)}[m.random.IntN(3)]
		m.change(step.Name, func(t *task.Task) { t.Pause(m.now(), until, "ops", "") })
	case n < 45:
		m.change(step.Name, func(t *task.Task) { t.Resume(m.now()) })
	case n < 53 && m.runsByHand:
		var slot task.Time
		if m.random.IntN(3) == 0 {
			slot = task.At(m.now().Std().Truncate(day).Add(time.Duration(step.hour-24*m.random.IntN(3)) * time.Hour))
		}
		m.advance(time.Second)
		m.manualRuns++
		m.change(step.Name, func(t *task.Task) { _, _ = t.RequestRun(m.now(), slot, nil, "ops") }) // it may be running
	case n < 57 && step.Name != "rates":
		m.change(step.Name, func(t *task.Task) { _, _ = t.StartBackfill(m.now(), m.now().Add(-3*day), m.now()) })
	case n < 58:
		m.change(step.Name, func(t *task.Task) { _, _ = t.CancelBackfill(m.now()) })
	default:
		m.finishSome()
		m.tick()
	}
}

func (m *chainModel) finishSome() {
	bad := []task.Outcome{task.Failed, task.Failed, task.Failed, task.TimedOut, task.Canceled, task.NoWork}
	m.finish(func(*task.Task) task.Outcome {
		switch n := m.random.IntN(10); {
		case n < 3:
			return task.Running
		case n < 4:
			return bad[m.random.IntN(len(bad))]
		}
		return task.Succeeded
	})
}

func (m *chainModel) checkStart(claim *task.Task) {
	step, f := modelStepOf(claim.Spec.Name), claim.State.Current
	if f.Attempt > 1 {
		return
	}
	if f.Cause == task.ByBackfill {
		m.checkBackfillSlot(claim)
	}
	if f.Cause != task.ByChain {
		return
	}
	if f.Origin == nil {
		if m.regular[step.Name][f.Slot] || !step.isSlot(f.Slot) {
			m.t.Fatalf("%s ran slot %s twice, or it is none of its own", step.Name, f.Slot.Std())
		}
		m.regular[step.Name][f.Slot] = true
	}
	if f.Origin.Is(task.ByBackfill) {
		m.backfilled[step.Name]++
	}
	if len(f.Parents) != len(step.After) {
		m.t.Fatalf("%s stands on %v", step.Name, f.Parents)
	}
	for _, parent := range f.Parents {
		m.checkParent(step, f, m.ended[fmt.Sprint(parent.Task, "#", parent.Number)])
	}
	for _, ancestor := range modelSteps {
		if step.descends(ancestor.Name) && f.Origin == nil && f.Inputs[ancestor.Name] == "" {
			m.t.Fatalf("%s lacks the output of %s: %v", step.Name, ancestor.Name, f.Inputs)
		}
	}
}

func (m *chainModel) checkParent(step *modelStep, f *task.Flight, parent task.Run) {
	slot, wanted := task.At(parent.Slot), f.Slot.Add(time.Duration(step.offsets[parent.Task])*time.Hour)
	matches := slot == wanted
	switch {
	case parent.Task == "rates" && f.Origin.Is(task.ByBackfill):
		matches = slot == f.Slot.Add(-2*time.Hour)
	case parent.Task == "rates":
		// One that runs longer than its period skips slots, so the latest can be any that ended late enough.
		matches = !parent.FinishedAt.Before(f.Slot.Std().Truncate(4*time.Hour)) || f.Slot > m.now()
	case !step.isSlot(f.Slot):
		// Runs by hand outside the schedule go only with each other.
		matches = !modelStepOf(parent.Task).isSlot(slot)
	}
	if !matches || parent.Outcome != task.Succeeded || f.Inputs[parent.Task] == "" {
		m.t.Fatalf("%s for %s stands on %+v, with %v", step.Name, f.Slot.Std(), parent, f.Inputs)
	}
}

// checkBackfillSlot checks that the slot before has gone through all descendants.
func (m *chainModel) checkBackfillSlot(root *task.Task) {
	backfill := m.task(root.Spec.Name).State.Backfill
	isFromRoot := func(s task.Start) bool { return s.Origin.Is(task.ByBackfill) && s.Origin.Task == root.TaskID() }
	for _, step := range modelSteps {
		if !step.descends(root.Spec.Name) {
			continue
		}
		m.owed[step.Name]++
		var starts []task.Start
		for row := range m.task(step.Name).Rows() {
			starts = append(starts, row.State.Queue...)
			if f := row.State.Current; f != nil {
				starts = append(starts, f.Start)
			}
		}
		if backfill != nil && backfill.Started > 1 && slices.ContainsFunc(starts, isFromRoot) {
			m.t.Fatalf("%s went on with its backfill before %s was done", root.Spec.Name, step.Name)
		}
	}
}

func (m *chainModel) checkTotals() {
	for _, step := range modelSteps {
		m.change(step.Name, func(t *task.Task) { t.Resume(m.now()) })
	}
	// A calm day, with a tick at each hour, leaves nothing waiting.
	m.clock.Store(int64(task.At(m.now().Std().Truncate(time.Hour).Add(time.Hour))))
	for hours := 0; hours < 24 || m.now().Std().Hour() != 12; hours++ {
		m.drain(nil)
		m.advance(time.Hour)
	}
	m.drain(nil)
	slots := int64(m.now().Sub(start) / day)
	for _, step := range modelSteps {
		t := m.task(step.Name)
		if t.State.Backfill != nil || len(t.State.Queue) > 0 || t.OverdueBy(m.now()) > 0 {
			m.t.Errorf("%s is stuck: %s", step.Name, encode(&t.State))
		}
		if step.Schedule != "" {
			continue
		}
		var slack int64
		if m.pausesChildren && m.runsByHand {
			slack = m.manualRuns
		}
		ran := int64(len(m.regular[step.Name])) + m.backfilled[step.Name]
		surplus := ran + t.State.Skipped + t.State.Missed - slots - m.owed[step.Name]
		if surplus < 0 || surplus > slack || ran == 0 {
			m.t.Errorf("%s had %d slots and %d by backfill; it ran %d, skipped %d and missed %d",
				step.Name, slots, m.owed[step.Name], ran, t.State.Skipped, t.State.Missed)
		}
	}
}
