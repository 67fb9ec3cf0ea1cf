package faults

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

// witnessed is a recorded run with the marks that it left, if any.
type witnessed struct {
	task.Run
	start, end *mark
}

func (w *witnessed) id() runID { return runID{w.Task, w.Number} }

// abandoned reports whether the run's node went before it knew of the result.
func (w *witnessed) abandoned() bool { return w.Outcome == task.Lost || w.Outcome == task.Interrupted }

// check holds the records against the marks. checkMarks has the rest: each slot
// of a part started once, and no command found its lock taken.
func (f *fleet) check() {
	runs := f.pairMarks()
	named := byName(f.jobs)
	for _, t := range f.readTasks() {
		j := named[t.Name]
		switch {
		case len(j.After) > 0:
			f.checkChild(runs[t.Name], named[j.After[0]], runs[j.After[0]])
		case j.EveryNode:
			f.checkNodes(j, runs[t.Name])
		default:
			f.checkCount(j, runs[t.Name], t.Totals)
		}
		f.checkDrain(runs[t.Name])
		if j.IsAsync() {
			f.checkOpenRuns(runs[t.Name])
		}
	}
	for _, r := range f.remote.reports {
		f.checkCallbacks(r, runs[r.run.task])
	}
}

// pairMarks returns the runs by task, and checks that marks and records agree.
func (f *fleet) pairMarks() map[string][]*witnessed {
	byTask, byID := map[string][]*witnessed{}, map[runID]*witnessed{}
	for name, history := range f.evidence.history {
		for _, run := range history {
			w := &witnessed{Run: run}
			byTask[name], byID[w.id()] = append(byTask[name], w), w
		}
	}
	for _, m := range readMarks(f.dir) {
		switch w := byID[m.id()]; {
		case w == nil:
			f.found.add(nothingVanishes, "%s left a mark and no record", m.id())
		case w.Part != m.Part || !w.Slot.Equal(m.Slot):
			f.found.add(nothingVanishes, "%s ran part %q of %s, and is recorded as %q of %s",
				m.id(), m.Part, clock(m.Slot), w.Part, clock(w.Slot))
		case m.End:
			w.end = &m
		default:
			w.start = &m
		}
	}
	for _, w := range byID {
		finished := w.Outcome == task.Succeeded || w.Outcome == task.Failed
		agrees := finished && w.end != nil && w.end.Failed == (w.Outcome == task.Failed)
		if !agrees && !w.abandoned() {
			f.found.add(nothingVanishes, "%s is %s (%s), and its end mark is %+v", w.id(), w.Outcome, w.Error, w.end)
		}
	}
	return byTask
}

// slotsBetween counts the slots from one time on and before another.
func slotsBetween(from, to time.Time) int64 {
	index := func(at time.Time) int64 { return (at.UnixNano() + int64(fleetPeriod) - 1) / int64(fleetPeriod) }
	return index(to) - index(from)
}

// checkCount checks that each slot of each part is a run or is counted.
func (f *fleet) checkCount(j *job, runs []*witnessed, totals api.Totals) {
	start, end, parts := f.evidence.start, f.evidence.end, int64(max(j.Shards, 1))
	least, most := parts*slotsBetween(start.latest, end.planned), parts*slotsBetween(start.planned, end.latest)
	lost := totals.Skipped + totals.Missed
	if sum := int64(len(runs)) + lost; sum < least || sum > most {
		f.found.add(nothingVanishes, "%s has %d runs and the totals %+v for %d to %d slots of its parts",
			j.Name, len(runs), totals, least, most)
	}
	// An end that came late takes away the slots that waited past it.
	if j.Missed == task.MissedAll && lost > parts*slotsBetween(end.planned, end.latest) {
		f.found.add(nothingVanishes, "%s runs every slot, and has the totals %+v", j.Name, totals)
	}
}

// checkNodes checks that each node ran or counted every slot since it joined, and none from before.
func (f *fleet) checkNodes(j *job, runs []*witnessed) {
	next := map[string]time.Time{}
	for _, w := range runs {
		if w.Part != w.Node || w.Slot.Before(f.launched[w.Node]) {
			f.found.add(placement, "%s ran slot %s of %s on %s, which started at %s",
				w.id(), clock(w.Slot), w.Part, w.Node, clock(f.launched[w.Node]))
		}
		due, known := next[w.Part]
		if known && j.Missed == task.MissedAll && !w.Slot.Equal(due) {
			f.found.add(nothingVanishes, "%s has slot %s, and %s was to run %s", w.id(), clock(w.Slot), w.Part, clock(due))
		}
		next[w.Part] = w.Slot.Add(fleetPeriod)
	}
	for _, m := range f.members {
		if j.Missed == task.MissedAll && next[m.name].Before(f.evidence.end.planned) {
			f.found.add(nothingVanishes, "%s never ran slot %s of %s", m.name, clock(next[m.name]), j.Name)
		}
	}
}

// checkDrain checks that the drained node started no slot that came meanwhile.
func (f *fleet) checkDrain(runs []*witnessed) {
	d := f.drained
	for _, w := range runs {
		if w.Node == d.node && w.Slot.After(d.from) && w.start != nil && w.start.At.Before(d.to) {
			f.found.add(placement, "%s started on %s while that was drained", w.id(), d.node)
		}
	}
}

// checkChild checks that a child ran each slot that all parts succeeded in, and only after them.
func (f *fleet) checkChild(children []*witnessed, parent *job, parents []*witnessed) {
	followed := map[int64]bool{}
	for _, child := range children {
		followed[child.Slot.Unix()] = true
		if child.start == nil {
			continue
		}
		for _, part := range f.awaitedParts(parent, child.Slot, child.start.At) {
			if !slices.ContainsFunc(parents, func(w *witnessed) bool {
				return w.Part == part && w.Slot.Equal(child.Slot) &&
					w.end != nil && !w.end.Failed && w.end.line < child.start.line
			}) {
				f.found.add(chainRules, "%s started before part %q of slot %s succeeded", child.id(), part, clock(child.Slot))
			}
		}
	}
	unfinished := map[int64]bool{}
	for _, w := range parents {
		if w.Outcome != task.Succeeded {
			unfinished[w.Slot.Unix()] = true
		}
	}
	for _, w := range parents {
		if slot := w.Slot.Unix(); !unfinished[slot] && !followed[slot] {
			f.found.add(chainRules, "every part of %s succeeded for %s, and its child never ran", w.Task, clock(w.Slot))
		}
	}
}

// awaitedParts lists the parts that a slot had to wait for, if it was over by the given time.
func (f *fleet) awaitedParts(j *job, slot, over time.Time) (parts []string) {
	if !j.HasParts() {
		return []string{""}
	}
	for shard := range j.Shards {
		parts = append(parts, strconv.Itoa(shard))
	}
	for _, m := range f.members {
		excuses := func(p period) bool { return p.node == m.name && p.from.Before(over) && p.to.After(slot) }
		if j.EveryNode && !slices.ContainsFunc(f.absences, excuses) {
			parts = append(parts, m.name)
		}
	}
	return parts
}

// checkOpenRuns checks that the server was never asked while it worked on the same part.
func (f *fleet) checkOpenRuns(runs []*witnessed) {
	latest := map[string]*witnessed{}
	for _, w := range runs {
		if w.start == nil || w.abandoned() {
			continue
		}
		before := latest[w.Part]
		if before != nil && (before.end == nil || before.end.line > w.start.line) {
			f.found.add(noOverlap, "%s started while the server worked on %s", w.id(), before.id())
		}
		latest[w.Part] = w
	}
}

// checkCallbacks checks that at most one callback ended a run, and that its record is that one's.
// None is said to have if the reply died with its node.
func (f *fleet) checkCallbacks(r report, runs []*witnessed) {
	i := slices.IndexFunc(runs, func(w *witnessed) bool { return w.Number == r.run.number })
	if len(r.taken) > 1 {
		f.found.add(once, "%s was ended by each of %q", r.run, r.taken)
	}
	if len(r.taken) != 1 || i < 0 {
		return
	}
	f.insist("read the output of "+r.run.String(), func(ctx context.Context) error {
		reply, err := f.witness.api().GetRunOutputWithResponse(ctx, r.run.task, r.run.number, nil)
		if err == nil && (runs[i].Outcome != task.Succeeded || string(reply.Body) != r.taken[0]) {
			f.found.add(once, "%s was ended by %q, and is %s with %q", r.run, r.taken[0], runs[i].Outcome, reply.Body)
		}
		return err
	})
}
