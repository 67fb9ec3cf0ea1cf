package faults

import (
	"fmt"
	"time"
)

type runID struct {
	task   string
	number int64
}

func (id runID) String() string { return fmt.Sprint(id.task, "#", id.number) }

func byName(jobs []job) map[string]*job {
	named := map[string]*job{}
	for i := range jobs {
		named[jobs[i].Name] = &jobs[i]
	}
	return named
}

// checkMarks finds what the tasks' own marks prove, with no word from Tickrun.
func checkMarks(found *findings, jobs []job, marks []mark) {
	type slotID struct {
		task, part string
		slot       int64
	}
	named, started, starts := byName(jobs), map[runID]bool{}, map[slotID]int{}
	succeeded := map[slotID]bool{}
	for _, m := range marks {
		j, id, slot := named[m.Task], m.id(), slotID{m.Task, m.Part, m.Slot.Unix()}
		if m.End {
			anyPart := slotID{m.Task, "", slot.slot} // checkChild asks for all
			succeeded[anyPart] = succeeded[anyPart] || !m.Failed
			continue
		}
		if started[id] {
			found.add(once, "%s started twice", id)
		}
		started[id] = true
		// In the release a join took the slot of whichever parent ended last,
		// and each of them could bring the same one.
		starts[slot]++
		if starts[slot] > (1+j.Retries)*max(len(j.Parents()), 1) {
			found.add(once, "%s is start %d of slot %s", id, starts[slot], m.Slot.Format(time.TimeOnly))
		}
		for _, parent := range j.After {
			inStep := len(j.After) == 1 || j.joinsBySlot
			if inStep && !succeeded[slotID{parent, "", m.Slot.Unix()}] {
				found.add(chainRules, "%s started before %s had succeeded for slot %s", id, parent, clock(m.Slot))
			}
		}
		if m.At.Before(m.Slot.Add(-clockStep)) {
			found.add(once, "%s started %s before its slot", id, m.Slot.Sub(m.At))
		}
		if m.Overlapped != nil {
			found.add(noOverlap, "%s started while another run's process held the task's lock", id)
		}
		if m.Crowded != nil {
			found.add(groupLimits, "%s started while %d processes of its group were alive", id, groupLimit)
		}
	}
}
