package faults

import (
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// These tests hand the checks histories that no mutant is sure to produce.

func second(n int) time.Time { return time.Unix(int64(n), 0) }

func succeededAt(name string, cause task.Cause, slots ...int) (runs []*trace) {
	for i, slot := range slots {
		runs = append(runs, &trace{Run: task.Run{
			Task: name, Number: int64(i + 1), Slot: second(slot), Attempt: 1, Cause: cause, Outcome: task.Succeeded,
		}})
	}
	return runs
}

func TestChainCheckGoesBySlots(t *testing.T) {
	for name, c := range map[string]struct {
		after []string
		slots []int
		wrong bool
	}{
		"every slot":             {[]string{"a"}, []int{1, 2, 3}, false},
		"two calls make one run": {[]string{"a"}, []int{1, 3}, false},
		"a slot twice":           {[]string{"a"}, []int{1, 3, 3}, true},
		"slots out of order":     {[]string{"a"}, []int{2, 1, 3}, true},
		"a slot of nobody's":     {[]string{"a"}, []int{1, 4}, true},
		"the last slot dropped":  {[]string{"a"}, []int{1, 2}, true},
		"the slots of both":      {[]string{"a", "b"}, []int{1, 3}, false},
		"a slot of one parent":   {[]string{"a", "b"}, []int{1, 2}, true},
	} {
		traces := map[string][]*trace{
			"a":     succeededAt("a", task.BySchedule, 1, 2, 3),
			"b":     succeededAt("b", task.BySchedule, 1, 3, 5),
			"child": succeededAt("child", task.ByChain, c.slots...),
		}
		for _, r := range traces["child"] {
			for _, parent := range c.after {
				for _, theirs := range traces[parent] {
					if theirs.Slot.Equal(r.Slot) {
						r.Parents = append(r.Parents, task.ParentRun{Task: parent, Number: theirs.Number})
					}
				}
			}
		}
		var found findings
		named := map[string]*job{"a": {period: time.Second}, "b": {period: time.Second}}
		checkChain(&found, &job{Spec: task.Spec{Name: "child", After: c.after}}, named, traces)
		if found.any() != c.wrong {
			t.Errorf("%s: want a finding: %t, got:%s", name, c.wrong, &found)
		}
	}
}

func TestSlotCheckRefusesAWronglyMissedSlot(t *testing.T) {
	for name, c := range map[string]struct {
		policy task.MissedPolicy
		slots  []int
		wrong  bool
	}{
		"a later slot took its place": {task.MissedOnce, []int{1, 3}, false},
		"all should run":              {task.MissedAll, []int{1, 3}, true},
		"no later slot came":          {task.MissedOnce, []int{1, 2}, true},
	} {
		runs := succeededAt("job", task.BySchedule, c.slots...)
		runs[1].Missed = int64(c.slots[1] - 2)
		var found findings
		checkSlots(&found, &job{Spec: task.Spec{Name: "job", Missed: c.policy}, period: time.Second}, runs, &evidence{
			start:   boundary{planned: second(1), latest: second(1)},
			end:     boundary{planned: second(4), latest: second(4)},
			metrics: []map[string]float64{{taskSeries("missed_slots_total", "job"): 1}},
		})
		if found.any() != c.wrong {
			t.Errorf("%s: want a finding: %t, got:%s", name, c.wrong, &found)
		}
	}
}

func TestLostClaimExcusesOneStart(t *testing.T) {
	jobs := []job{{Spec: task.Spec{Name: "job"}}}
	history := map[string][]task.Run{"job": {{Slot: second(1), StartedAt: second(1)}}}
	for starts, wrong := range map[int]bool{2: false, 3: true} {
		var marks []mark
		for i := range starts {
			marks = append(marks, mark{Task: "job", Number: 1, Slot: second(1), At: second(1 + i), Start: uint32(1 + i)})
		}
		lost := lostCommits{claims: map[runID]int{{"job", 1}: 1}}
		var found findings
		checkMarks(&found, jobs, lost.excuse(marks, history))
		if found.any() != wrong {
			t.Errorf("%d starts: want a finding: %t, got:%s", starts, wrong, &found)
		}
	}
}
