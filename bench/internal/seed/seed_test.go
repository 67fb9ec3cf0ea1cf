package seed

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tickrun/tickrun/bench/internal/rig"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// The earlier runs bypass the store, so this also shows when its format moves on.
func TestStoreReadsAPastThatMatchesTheTasks(t *testing.T) {
	r, err := rig.New()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	const alwaysFailing, running = 7, 3
	plan := Plan{RunsEach: 5, Disturb: func(index int, t *task.Task, now task.Time) {
		if index == running {
			t.State.Queue = []task.Start{{Slot: now, Due: now, Attempt: 1, Cause: task.ByHand}}
		}
	}}
	for i := range 10 {
		plan.Tasks = append(plan.Tasks, task.Spec{Name: fmt.Sprint(i), Schedule: "@daily", Command: "true"})
	}
	database, err := Database(t.Context(), r, rig.SQLite, plan)
	if err != nil {
		t.Fatal(err)
	}
	db, err := store.Open(t.Context(), store.Options{URL: database.URL, Pool: 2, Lease: lease})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()

	got := map[string]int64{}
	err = db.View(t.Context(), func(tx *store.Tx) error {
		failing, err := tx.Task(fmt.Sprint(alwaysFailing))
		if err != nil {
			return err
		}
		got["failures in its state"] = failing.State.ConsecutiveFailures
		runs, _, err := tx.Runs(store.RunFilter{}, "", 100)
		for _, run := range runs {
			got["runs"]++
			if run.Outcome == task.Running {
				got["running"]++
			}
			if run.Task == failing.Spec.Name && run.Outcome == task.Failed &&
				run.ExitCode != nil && run.Node == nodeName && run.FinishedAt.After(run.Slot) {
				got["whole failures in its history"]++
			}
		}
		return err
	})
	want := map[string]int64{"runs": 51, "running": 1, "failures in its state": 5, "whole failures in its history": 5}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}
