package faults

import (
	"fmt"

	"github.com/tickrun/tickrun/pkg/task"
)

func taskSeries(metric, name string) string {
	return fmt.Sprintf("tickrun_task_%s{task=%q}", metric, name)
}

func outcomeSeries(outcome task.Outcome) string {
	return fmt.Sprintf("tickrun_runs_total{outcome=%q}", outcome)
}

// checkMetrics works out from the history what a node at rest must report.
func checkMetrics(found *findings, jobs []job, history map[string][]task.Run, series map[string]float64) {
	want := map[string]int64{`tickrun_tasks{status="running"}`: 0}
	for _, outcome := range task.FinalOutcomes {
		want[outcomeSeries(outcome)] = 0
	}
	for _, j := range jobs {
		var failures, skipped int64
		for _, r := range history[j.Name] {
			want[outcomeSeries(r.Outcome)]++
			want["tickrun_run_lateness_seconds_count"]++
			if r.Outcome != task.Lost {
				want["tickrun_run_exectime_seconds_count"]++
			}
			if r.Outcome.IsFailure() {
				failures++
			}
			skipped += r.Skipped
		}
		if len(j.After) > 0 {
			// A slot that its parents did not call for is on no record. checkChainedSlots counts those.
			skipped = max(skipped, int64(series[taskSeries("skipped_slots_total", j.Name)]))
		}
		want[taskSeries("runs_total", j.Name)] = int64(len(history[j.Name]))
		want[taskSeries("failures_total", j.Name)] = failures
		want[taskSeries("skipped_slots_total", j.Name)] = skipped
		want["tickrun_skipped_slots_total"] += skipped
		// checkSlots holds each task's own count against its schedule.
		want["tickrun_missed_slots_total"] += int64(series[taskSeries("missed_slots_total", j.Name)])
	}
	for name, count := range want {
		if got, ok := series[name]; !ok {
			found.add(trueMetrics, "%s is absent", name)
		} else if got != float64(count) {
			found.add(trueMetrics, "%s is %v, want %d", name, got, count)
		}
	}
}
