package service

import (
	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

// presentRuns shows a task's runs in progress as one: the first that ails, or else the first.
func presentRuns(cluster *task.Cluster, t *task.Task, state *api.TaskState) {
	ailing := false
	for row := range t.Rows() {
		run, running := row.CurrentRunUnder(cluster.Now, cluster.Leases)
		if !running {
			continue
		}
		state.RunsInProgress++
		stuck := row.Stuck(cluster) != ""
		if state.CurrentRun == nil || !ailing && (stuck || run.Silent) {
			state.CurrentRun, state.Stuck = &run, stuck
			ailing = stuck || run.Silent
		}
	}
}

func presentParts(cluster *task.Cluster, t *task.Task) (parts []api.Part, open []api.OpenSlot) {
	for _, row := range t.Parts {
		part := api.Part{
			Name: row.PartName(), Status: api.TaskStatus(row.Status().String()),
			ConsecutiveFailures: row.State.ConsecutiveFailures,
		}
		if part.Name == "" {
			return nil, nil // runs that overlap are not told apart
		}
		if run, running := row.CurrentRunUnder(cluster.Now, cluster.Leases); running {
			part.CurrentRun = &run
		} else {
			part.DueAt = instant(row.DueAt())
		}
		if recent := row.RecentOutcomes(); len(recent) > 0 {
			part.LastOutcome = recent[len(recent)-1]
		}
		parts = append(parts, part)
	}
	for _, round := range t.State.Rounds {
		slot := api.OpenSlot{Slot: round.Slot.Std(), Cause: string(round.Cause), Parts: round.Parts, Ended: round.Ended}
		open = append(open, slot)
	}
	return parts, open
}
