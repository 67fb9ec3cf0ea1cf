package faults

import (
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// checkSlots walks the schedule: each slot is the next run's, or the runs
// around it count it. It is missed only where the task's policy allows.
func checkSlots(found *findings, j *job, runs []*trace, e *evidence) {
	start, end := e.start, e.end
	if j.backfill > 0 {
		to := backfillFrom.Add(time.Duration(j.backfill) * j.period)
		start, end = boundary{planned: backfillFrom, latest: backfillFrom}, boundary{planned: to, latest: to}
	}
	// Slots are numbered from the epoch, and a time stands for the first slot from it on.
	index := func(at time.Time) int64 { return (at.UnixNano() + int64(j.period) - 1) / int64(j.period) }
	low, high := index(start.planned), index(start.latest)
	pass := func(slots int64) { low, high = low+slots, high+slots }

	// Slots missed after the last run are on no record.
	unreported := int64(e.metrics[0][taskSeries("missed_slots_total", j.Name)])
	for _, r := range runs {
		isSlot := r.Attempt == 1 && r.Cause != task.ByHand
		if end.late() && r.StartedAt.After(end.asked) {
			// It may count slots after its own, which the end took away, so only the sum is known.
			pass(r.Missed + r.Skipped)
			unreported -= r.Missed
			if isSlot {
				pass(1)
			}
			continue
		}
		if r.Missed > 0 && (j.Missed == task.MissedAll || j.backfill > 0) {
			found.add(nothingVanishes, "%s missed %d slots, and its task runs them all", r.id(), r.Missed)
		}
		pass(r.Missed)
		unreported -= r.Missed
		if isSlot {
			slot := index(r.Slot)
			if slot < low || slot > high {
				found.add(nothingVanishes, "%s has slot %s, which is %d from the next one unaccounted for",
					r.id(), r.Slot, slot-low)
			}
			low, high = slot+1, slot+1
		}
		pass(r.Skipped)
	}
	// Only a later slot, a limit on lateness or an end in the past takes a slot away.
	if unreported > 0 && j.MaxLateness == 0 && !end.late() {
		found.add(nothingVanishes, "%s missed its last %d slots for no reason", j.Name, unreported)
	}
	pass(unreported)
	if unreported < 0 || high < index(end.planned) || low > index(end.latest) {
		found.add(nothingVanishes, "%s ends with %d slots unaccounted for, and %d missed since its last run",
			j.Name, index(end.planned)-low, unreported)
	}
}

// checkSkipped checks that each run skipped the slots that it outlasted, and no others.
func checkSkipped(found *findings, j *job, runs []*trace, end boundary) {
	skips := j.Overlap != task.OverlapQueue && j.Overlap != task.OverlapReplace
	for i, r := range runs {
		var outlasted int64
		if skips && r.Cause == task.BySchedule {
			// The edit that ends the schedules counts for the run that it meets.
			if i+1 == len(runs) || runs[i+1].StartedAt.After(end.asked) {
				continue
			}
			outlasted = int64(r.Exectime / j.period.Seconds())
		}
		if r.Outcome == task.Lost {
			outlasted = 0
		}
		// An earlier attempt may have skipped them already.
		if r.Skipped > outlasted || r.Skipped < outlasted && r.Attempt == 1 {
			found.add(nothingVanishes, "%s skipped %d slots in %.3fs, want %d", r.id(), r.Skipped, r.Exectime, outlasted)
		}
	}
}
