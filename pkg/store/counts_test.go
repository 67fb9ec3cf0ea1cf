package store

import (
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestFailingTaskIsCountedAndListedWhileItRunsAgain(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("flaky"))
		f.record(task.Failed, f.claim()...)
		f.advance(time.Minute)
		again := f.claim()
		want(t, "counts", view(f, (*Tx).Counts) == Counts{Tasks: 1, Running: 1, Failed: 1, FailedRunning: 1}, "true")
		want(t, "listed", f.list(TaskFilter{Status: new(task.StatusFailed)}, ByName, 9), "[flaky]")

		f.record(task.Succeeded, again...)
		want(t, "counts after a success", view(f, (*Tx).Counts) == Counts{Tasks: 1}, "true")
	})
}

func TestTasksAreCountedAcrossGapsInIDs(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.define(many(3, nil)...)
		f.delete("task-0001")
		f.sql("DELETE FROM tickrun_tasks WHERE id = 1")
		f.sql("DELETE FROM tickrun_states WHERE id = 1")
		want(t, "tasks", view(f, (*Tx).Counts).Tasks, "1")
	})
}

func TestUnreadableTaskIsCountedOnceItIsDue(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("damaged"), minutely("fine"))
		f.sql("UPDATE tickrun_tasks SET spec = '{' WHERE name = 'damaged'")
		f.record(task.Succeeded, f.claim()...)
		want(t, "unreadable", view(f, (*Tx).Counts).Unreadable, "1")
	})
}
