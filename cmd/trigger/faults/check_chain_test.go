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
	// next is the start of the parent's next run, by which this one was recorded.
	next *mark
}

func callsOf(child *job, parent []*trace) (calls []call) {
	for i, r := range parent {
		c := call{trace: r, doubtful: r.LateOutcome == task.Succeeded}
		if i+1 < len(parent) {
			if parent[i+1].Attempt > 1 {
				continue
			}
			c.next = parent[i+1].start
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

// unused is the calls of each parent that a child has not used up.
type unused [][]call

// after returns each way in which the run can follow from the calls. It takes
// the slot of one parent's call, which uses up that one and all before it, and
// it needs a call of each other parent. Parents can bring the same slot, so the
// history may not tell whose it was.
func (u unused) after(r *trace) (ways []unused) {
	for _, calls := range u {
		if len(calls) == 0 || !calls[0].precedes(r) {
			return nil
		}
	}
	for parent, calls := range u {
		used := slices.IndexFunc(calls, func(c call) bool { return c.Slot.Equal(r.Slot) && c.precedes(r) })
		if used < 0 {
			continue
		}
		var rest unused
		for _, others := range u {
			rest = append(rest, others[1:])
		}
		rest[parent] = calls[used+1:]
		ways = append(ways, rest)
	}
	return ways
}

func (u unused) compare(other unused) int {
	return slices.CompareFunc(u, other, func(a, b []call) int { return len(a) - len(b) })
}

// checkChain matches each of a child's slots to a run of its parent.
func checkChain(found *findings, j *job, traces map[string][]*trace) {
	var all unused
	for _, parent := range j.Parents() {
		all = append(all, callsOf(j, traces[parent]))
	}
	ways, runs := []unused{all}, traces[j.Name]
	for i, r := range runs {
		if r.Attempt > 1 {
			continue
		}
		var next []unused
		for _, way := range ways {
			next = append(next, way.after(r)...)
		}
		if r.Cause != task.ByChain || len(next) == 0 {
			found.add(chainRules, "%s has slot %s and cause %s, and its parents did not call for it",
				r.id(), clock(r.Slot), r.Cause)
			return
		}
		slices.SortFunc(next, unused.compare)
		ways = slices.CompactFunc(next, func(a, b unused) bool { return a.compare(b) == 0 })
		if len(all) == 1 && i > 0 {
			checkLatestSlot(found, r, runs[i-1], ways[0][0])
		}
	}
	// Calls that come during a run make one more, so only the last is sure to show.
	if len(all) == 1 {
		for _, c := range ways[0][0] {
			if !c.doubtful {
				found.add(chainRules, "%s never ran after %s, slot %s", j.Name, c.id(), clock(c.Slot))
			}
		}
	}
}

// checkLatestSlot checks that r passed over no call that came while the run before it was going.
func checkLatestSlot(found *findings, r, before *trace, later []call) {
	for _, c := range later {
		if !c.doubtful && c.next != nil && before.answered() && before.end != nil && c.next.line < before.end.line {
			found.add(chainRules, "%s has slot %s, though %s had brought %s",
				r.id(), clock(r.Slot), c.id(), clock(c.Slot))
		}
	}
}

func clock(t time.Time) string { return t.Format("15:04:05.999") }
