package metrics

import (
	"context"
	"slices"

	dto "github.com/prometheus/client_model/go"

	"github.com/tickrun/tickrun/pkg/health"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// snapshot is one consistent reading of the database.
type snapshot struct {
	*health.Facts
	tasks []*task.Task
}

// readCluster adds to the facts what the database knows.
func readCluster(ctx context.Context, db *store.Store, facts *health.Facts, maxTasks int) ([]*dto.MetricFamily, error) {
	s := snapshot{Facts: facts}
	err := db.View(ctx, func(tx *store.Tx) (err error) {
		if err := facts.Read(tx); err != nil {
			return err
		}
		s.tasks, err = tx.TroubledFirst(maxTasks)
		return err
	})
	if err != nil {
		return nil, err
	}
	var families []*dto.MetricFamily
	for _, f := range slices.Concat(s.overall(), s.perChannel(), s.perTask()) {
		families = append(families, f.MetricFamily)
	}
	return families, nil
}

func (s *snapshot) overall() []family {
	runs := counter("runs_total", "Runs recorded, by outcome.")
	for _, outcome := range task.FinalOutcomes {
		runs.with(float64(s.Totals.Outcomes[outcome]), label("outcome", string(outcome))...)
	}
	nodes := gauge("nodes", "Nodes seen lately, by state.")
	inState := map[task.NodeState]float64{}
	for i := range s.Cluster.Nodes {
		inState[s.Cluster.Nodes[i].State()]++
	}
	for _, state := range task.NodeStates {
		nodes.with(inState[state], label("state", string(state))...)
	}
	c := s.Counts
	failed := c.Failed - c.FailedRunning // each task has one status
	return []family{
		runs, nodes,
		counter("skipped_slots_total", "Slots skipped because a run outlasted them.").with(float64(s.Totals.Skipped)),
		counter("missed_slots_total", "Slots that went by without a run.").with(float64(s.Totals.Missed)),
		histogram("run_exectime_seconds", "How long runs took. Lost runs are left out.",
			store.ExectimeBounds, &s.Totals.Exectime),
		histogram("run_lateness_seconds", "How long after they were due runs started.",
			store.LatenessBounds, &s.Totals.Lateness),
		gauge("last_tick_timestamp_seconds", "When any node was last ticked, or 0.").with(seconds(s.Cluster.LastTick)),
		gauge("tasks", "Tasks, by status.").
			with(float64(c.Tasks-c.Running-failed), label("status", task.StatusIdle.String())...).
			with(float64(c.Running), label("status", task.StatusRunning.String())...).
			with(float64(failed), label("status", task.StatusFailed.String())...),
		gauge("failing_tasks", "Tasks that have failed and not succeeded since, running or not.").
			with(float64(c.Failed)),
		gauge("silent_runs", "Runs whose node has stopped renewing its lease.").with(float64(len(s.SilentRuns()))),
		gauge("stuck_runs", "Runs that should have ended and have not.").with(float64(len(s.StuckRuns()))),
		gauge("overdue_tasks", "Tasks that have been due for 90 seconds and have not started.").with(float64(c.Overdue)),
		gauge("paused_tasks", "Tasks that are paused.").with(float64(c.Paused)),
		gauge("unrunnable_tasks", "Scheduled tasks that no node can run or read.").with(float64(s.Unrunnable)),
		gauge("omitted_tasks", "Tasks with no series of their own, past --max-task-series.").
			with(float64(c.Tasks - int64(len(s.tasks)))),
	}
}

func (s *snapshot) perChannel() []family {
	failing := gauge("channel_failing", "Whether the channel's last message failed, or its events wait too long.")
	pending := gauge("channel_pending_events", "Events that wait to be sent to the channel.")
	for _, c := range s.Channels {
		name := label("channel", c.Name)
		failing.with(one(c.Failure != ""), name...)
		pending.with(float64(c.Pending), name...)
	}
	return []family{failing, pending}
}

func (s *snapshot) perTask() []family {
	var (
		runs     = counter("task_runs_total", "Runs of the task recorded.")
		failures = counter("task_failures_total",
			"Runs of the task that failed, timed out, were interrupted or were lost.")
		skipped     = counter("task_skipped_slots_total", "Slots of the task skipped because a run outlasted them.")
		missed      = counter("task_missed_slots_total", "Slots of the task that went by without a run.")
		exectime    = gauge("task_exectime_seconds", "How long the task's last run took.")
		peakMemory  = gauge("task_peak_memory_bytes", "The most that the processes of the task's last run held at once.")
		cpuTime     = gauge("task_cpu_time_seconds", "The processor time that the task's last run used.")
		status      = gauge("task_status", "The task's status: 0 idle, 1 running, 2 failed.")
		lastSuccess = gauge("task_last_success_timestamp_seconds", "When the task last succeeded, or 0.")
		consecutive = gauge("task_consecutive_failures", "Failures of the task since its last success.")
		paused      = gauge("task_paused", "Whether the task is paused.")
		pausedSince = gauge("task_paused_since_timestamp_seconds", "When the task was paused. Absent unless it is.")
		overdue     = gauge("task_overdue_seconds", "How long an overdue task has been due, or 0.")
		unrunnable  = gauge("task_unrunnable", "Whether the task cannot be read, or no node can run it.")
	)
	now := s.Cluster.Now
	for _, t := range s.tasks {
		name, state, pause := label("task", t.Spec.Name), &t.State, t.Paused(now)
		runs.with(float64(state.Runs), name...)
		failures.with(float64(state.Failures), name...)
		skipped.with(float64(state.Skipped), name...)
		missed.with(float64(state.Missed), name...)
		exectime.with(t.Exectime(), name...)
		if state.PeakMemory > 0 {
			peakMemory.with(float64(state.PeakMemory), name...)
			cpuTime.with(state.CPUTime(), name...)
		}
		status.with(float64(t.Status()), name...)
		lastSuccess.with(seconds(state.LastSuccessAt), name...)
		consecutive.with(float64(state.ConsecutiveFailures), name...)
		paused.with(one(pause != nil), name...)
		if pause != nil {
			pausedSince.with(seconds(pause.Since), name...)
		}
		overdue.with(t.OverdueBy(now).Seconds(), name...)
		unrunnable.with(one(t.Problem(s.Cluster.Nodes) != ""), name...)
	}
	return []family{
		runs, failures, skipped, missed, exectime, peakMemory, cpuTime,
		status, lastSuccess, consecutive,
		paused, pausedSince, overdue, unrunnable,
	}
}
