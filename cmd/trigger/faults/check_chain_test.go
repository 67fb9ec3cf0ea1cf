package faults

import (
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// call is a parent's run that calls for a child: the last attempt at its slot,
// with the result that the child waits for.
type call struct {
	*trace
	// A lost run with a late success counts as either, by which came first.
	doubtful bool
}

func callsOf(child *job, parent []*trace) (calls []call) {
	for i, r := range parent {
		c := call{trace: r, doubtful: r.LateOutcome == task.Succeeded}
		if i+1 < len(parent) && parent[i+1].Attempt > 1 {
			continue
		}
		succeeded := r.Outcome == task.Succeeded && slices.Contains(child.After, r.Task)
		failed := r.Outcome.IsFailure() && slices.Contains(child.AfterFailure, r.Task)
		if succeeded || failed || c.doubtful {
			calls = append(calls, c)
		}
	}
	return calls
}

func (c call) precedes(r *trace) bool {
	return !c.answered() || c.end == nil || r.start == nil || c.end.line < r.start.line
}

// sourceOf is the scheduled task whose slots a job takes: the rarest of its ancestors.
func sourceOf(j *job, named map[string]*job) *job {
	source := j
	for _, name := range j.Parents() {
		if theirs := sourceOf(named[name], named); source == j || theirs.period > source.period {
			source = theirs
		}
	}
	return source
}

// checkChain holds each run of a child against the runs and marks of its parents.
func checkChain(found *findings, j *job, named map[string]*job, traces map[string][]*trace) {
	var before *trace
	for _, r := range traces[j.Name] {
		if r.Attempt > 1 {
			continue
		}
		if r.Cause != task.ByChain {
			found.add(chainRules, "%s has cause %s", r.id(), r.Cause)
		}
		if r.Parents == nil && len(j.After) > 1 {
			continue // the release joined any slots, and listed no parents
		}
		if before != nil && !r.Slot.After(before.Slot) {
			found.add(chainRules, "%s took slot %s after %s", r.id(), clock(r.Slot), clock(before.Slot))
		}
		before = r
		for _, parent := range j.Parents() {
			frequent := sourceOf(named[parent], named).period < sourceOf(j, named).period
			isBasis := func(c call) bool { return c.precedes(r) && c.suits(r, frequent) }
			if !slices.ContainsFunc(callsOf(j, traces[parent]), isBasis) {
				found.add(chainRules, "%s has slot %s and stands on %v, and %s did not call for it",
					r.id(), clock(r.Slot), r.Parents, parent)
			}
		}
	}
	if len(j.Parents()) == 1 {
		checkLastCall(found, j, traces[j.Name], callsOf(j, traces[j.Parents()[0]]))
	}
}

// suits reports whether r stands on this call, and may. A frequent parent's must
// not have ended before r's slot had come.
func (c call) suits(r *trace, frequent bool) bool {
	isThis := func(p task.ParentRun) bool { return p.Task == c.Task && p.Number == c.Number }
	if r.Parents != nil && !slices.ContainsFunc(r.Parents, isThis) {
		return false
	}
	if frequent {
		return c.FinishedAt == nil || c.doubtful || !c.FinishedAt.Before(r.Slot.Add(-clockStep))
	}
	return c.Slot.Equal(r.Slot)
}

// checkLastCall checks that a child ran its parent's last slot, unless a run of its own outlasted that.
func checkLastCall(found *findings, j *job, runs []*trace, calls []call) {
	for _, c := range calls {
		covers := func(r *trace) bool {
			return !c.Slot.After(r.Slot) || r.Skipped > 0 && c.Slot.Sub(r.Slot).Seconds() <= r.Exectime
		}
		if !c.doubtful && !slices.ContainsFunc(runs, covers) {
			found.add(chainRules, "%s never ran after %s, slot %s", j.Name, c.id(), clock(c.Slot))
		}
	}
}

// checkChainedSlots checks that a child has run or counted as many slots as its source.
func checkChainedSlots(found *findings, j *job, named map[string]*job, traces map[string][]*trace, e *evidence) {
	// The release counted none, and an end in the past takes slots from the source alone.
	if len(j.After) == 0 || e.shutOut.node != "" || e.end.late() {
		return
	}
	accounted := func(name string) (slots int) {
		for _, r := range traces[name] {
			if r.Attempt == 1 {
				slots++
			}
		}
		totals := e.metrics[0]
		return slots + int(totals[taskSeries("skipped_slots_total", name)]+totals[taskSeries("missed_slots_total", name)])
	}
	source := sourceOf(j, named)
	got, want := accounted(j.Name), accounted(source.Name)
	// A join may still wait, if the last run of a frequent parent was no success.
	waits := slices.ContainsFunc(j.After, func(parent string) bool {
		runs := traces[parent]
		frequent := sourceOf(named[parent], named).period < source.period
		return frequent && (len(runs) == 0 || runs[len(runs)-1].Outcome != task.Succeeded)
	})
	if got > want || got < want && !waits {
		found.add(nothingVanishes, "%s ran or counted %d slots, and %s had %d", j.Name, got, source.Name, want)
	}
}

func clock(t time.Time) string { return t.Format("15:04:05.999") }
