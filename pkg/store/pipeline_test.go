package store

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// pipeline plays a node for tasks in chains. Each run puts out its slot, under its task's name.
type pipeline struct {
	*fixture
	node    task.Holder
	running []*task.Task
	ended   map[string]task.Run
	// log describes the starts since it was last read.
	log     []string
	started func(*task.Task)
}

func newPipeline(f *fixture, specs ...task.Spec) *pipeline {
	p := &pipeline{fixture: f, node: f.holder(), ended: map[string]task.Run{}, started: func(*task.Task) {}}
	f.sql("UPDATE tickrun_leases SET expires_at = ?", task.Never)
	p.apply(specs...)
	return p
}

func (p *pipeline) apply(specs ...task.Spec) {
	for i := range specs {
		specs[i].Command = "true"
	}
	p.define(specs...)
}

// at moves the clock to a time in March 2027, such as "2 03:00".
func (p *pipeline) at(text string) *pipeline {
	p.clock.Store(int64(march(text)))
	return p
}

func march(text string) task.Time {
	return task.At(must(time.Parse("2006-01 2 15:04", "2027-03 "+text)))
}

func inMarch(t task.Time) string { return t.Std().Format("2 15:04") }

// tick claims all that is due. A task with parts takes a second claim.
func (p *pipeline) tick() {
	for range 2 {
		claimed := p.claimAs(p.node, everything, batchRows)
		slices.SortFunc(claimed, func(a, b *task.Task) int { return strings.Compare(a.Spec.Name, b.Spec.Name) })
		for _, claim := range claimed {
			p.running = append(p.running, claim)
			p.log = append(p.log, p.describe(claim))
			p.started(claim)
		}
	}
}

// describe gives a run's task and slot, and the slots of the runs that it stands on.
func (p *pipeline) describe(claim *task.Task) string {
	f := claim.State.Current
	text := claim.Spec.Name + " " + inMarch(f.Slot)
	for _, parent := range f.Parents {
		if slot := task.At(p.ended[fmt.Sprint(parent.Task, "#", parent.Number)].Slot); slot != f.Slot {
			text += fmt.Sprintf(" on %s %s", parent.Task, inMarch(slot))
		}
	}
	return text
}

// finish records the runs in progress together, but for those whose outcome is Running.
func (p *pipeline) finish(outcomeOf func(*task.Task) task.Outcome) {
	var finished []Finished
	p.running = slices.DeleteFunc(p.running, func(claim *task.Task) bool {
		f, result := claim.State.Current, task.Result{Outcome: outcomeOf(claim)}
		if result.Outcome == task.Running {
			return false
		}
		result.Outputs = map[string]string{claim.Spec.Name: inMarch(f.Slot)}
		if result.Outcome.IsFailure() {
			result.Error = "no connection"
		}
		ending := task.Ending{Result: result, Exectime: p.now().Sub(f.StartedAt)}
		finished = append(finished, Finished{Claim: claim, Ending: ending})
		return true
	})
	if len(finished) == 0 {
		return
	}
	receipt, err := p.Record(p.t.Context(), finished)
	p.check(err)
	for _, run := range receipt.Runs {
		p.ended[fmt.Sprint(run.Task, "#", run.Number)] = *run
	}
}

type outcomes map[string]task.Outcome

// drain runs until nothing more starts, and describes the starts. Tasks that are
// not given an outcome succeed.
func (p *pipeline) drain(given outcomes) string {
	p.tick()
	for before := -1; before < len(p.log); p.tick() {
		before = len(p.log)
		p.finish(func(claim *task.Task) task.Outcome {
			if outcome, ok := given[claim.Spec.Name]; ok {
				return outcome
			}
			return task.Succeeded
		})
	}
	log := strings.Join(p.log, ", ")
	p.log = nil
	return log
}

// run asks for a manual run, of a slot if one is given.
func (p *pipeline) run(name string, slot ...string) *pipeline {
	var wanted task.Time
	if len(slot) > 0 {
		wanted = march(slot[0])
	}
	p.change(name, func(t *task.Task) { must(t.RequestRun(p.now(), wanted, nil, "ops")) })
	return p
}

func (p *pipeline) pause(name string) {
	p.change(name, func(t *task.Task) { t.Pause(p.now(), task.Never, "ops", "") })
}

func (p *pipeline) resume(name string) { p.change(name, func(t *task.Task) { t.Resume(p.now()) }) }

func (p *pipeline) counted(name string) string {
	s := p.task(name).State
	return fmt.Sprintf("skipped %d, missed %d", s.Skipped, s.Missed)
}

func (p *pipeline) why(name string) string {
	return p.task(name).Why(&task.Cluster{Now: p.now(), LastTick: p.now()})
}
