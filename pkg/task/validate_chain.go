package task

import (
	"maps"
	"slices"
	"strings"
)

// Cycle lists tasks of which each waits for the next, and the last for the
// first.
type Cycle []string

// Problem describes the cycle as a problem of s, which is one of its tasks.
func (c Cycle) Problem(s *Spec) Problem {
	const shown = 8
	at := slices.Index(c, s.Name)
	var steps []string
	for i := range min(len(c), shown) {
		steps = append(steps, Quote(c[(at+i)%len(c)]))
	}
	if len(c) > shown {
		steps = append(steps, "...")
	}
	field := "after_failure"
	if slices.Contains(s.After, c[(at+1)%len(c)]) {
		field = "after"
	}
	ring := strings.Join(append(steps, steps[0]), " after ")
	return Problem{field, "makes a cycle: " + ring + "; remove one of these links"}
}

// CheckChains returns cycles among tasks, given the names in each task's after
// and after_failure. Cycles that share a task are reported as one of them.
// Parents that are not keys count as tasks without parents.
func CheckChains(parents map[string][]string) []Cycle {
	const finished = -1
	var (
		cycles []Cycle
		path   []string                             // from the root of the search to where it is
		todo   [][]string                           // for each task on the path, its parents not yet followed
		depth  = make(map[string]int, len(parents)) // 1 for the root; 0 if not yet seen
	)
	enter := func(name string) {
		path, todo = append(path, name), append(todo, parents[name])
		depth[name] = len(path)
	}
	for _, root := range slices.Sorted(maps.Keys(parents)) {
		if depth[root] == 0 {
			enter(root)
		}
		reported := 0 // a cycle that starts this deep or less would share a task with an earlier one
		for len(path) > 0 {
			top := len(path) - 1
			if len(todo[top]) == 0 {
				depth[path[top]] = finished
				path, todo, reported = path[:top], todo[:top], min(reported, top)
				continue
			}
			parent := todo[top][0]
			todo[top] = todo[top][1:]
			if d := depth[parent]; d == 0 {
				enter(parent)
			} else if d > reported {
				cycles, reported = append(cycles, slices.Clone(path[d-1:])), len(path)
			}
		}
	}
	return cycles
}

func (d *Definitions) chainFaults() []Fault {
	parents, index := map[string][]string{}, map[string]int{}
	for i := range d.Tasks {
		s := &d.Tasks[i]
		// Spec.Validate reports a task that names itself.
		others := slices.DeleteFunc(slices.Concat(s.After, s.AfterFailure), func(name string) bool { return name == s.Name })
		if len(others) > 0 {
			parents[s.Name], index[s.Name] = others, i
		}
	}
	var faults []Fault
	for _, cycle := range CheckChains(parents) {
		i := index[cycle[0]]
		faults = append(faults, Fault{SectionTasks, i, cycle[0], cycle.Problem(&d.Tasks[i])})
	}
	return faults
}
