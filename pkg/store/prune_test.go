package store

import (
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// prune goes on until a whole pass finds nothing.
func (f *fixture) prune(keep Retention) {
	f.t.Helper()
	for range 3 {
		f.advance(pruneRest)
		for more := true; more; {
			var err error
			more, err = f.Prune(f.t.Context(), keep)
			f.check(err)
		}
	}
}

func (f *fixture) numbers(name string) (numbers []int64) {
	for _, run := range f.runs(RunFilter{Task: f.task(name)}, 100) {
		numbers = append(numbers, run.Number)
	}
	return numbers
}

func TestRetentionKeepsTheLatestRunsAndTheLastFailure(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.define(many(200, nil)...) // more to prune than one batch takes
		f.rounds(2, task.Failed)
		f.rounds(18, task.Succeeded)
		f.delete("task-0000")

		f.prune(DefaultRetention)
		want(t, "within both bounds", len(f.numbers("task-0199")), "20")
		f.prune(Retention{For: time.Hour, Runs: 12})
		want(t, "by count", f.numbers("task-0199"), "[20 19 18 17 16 15 14 13 12 11 10 9 2]")
		f.advance(time.Hour)
		f.prune(Retention{For: time.Hour, Runs: 12})
		want(t, "by age", f.numbers("task-0199"), "[20 19 18 17 16 15 14 13 12 11 2]")
		want(t, "of a deleted task", f.numbers("task-0000"), "[]")
		want(t, "all runs", len(f.runs(RunFilter{}, 1000)), "2189")
		want(t, "totals", view(f, (*Tx).Totals).Outcomes, "map[failed:400 succeeded:3600]")
	})
}
