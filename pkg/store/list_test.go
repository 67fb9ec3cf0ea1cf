package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

func (f *fixture) list(filter TaskFilter, order TaskOrder, pageSize int) []string {
	f.t.Helper()
	return view(f, func(tx *Tx) (all []string, err error) {
		for after := ""; ; {
			var page []*task.Task
			page, after, err = tx.Tasks(filter, order, after, pageSize)
			all = append(all, names(page)...)
			if err != nil || after == "" {
				return all, err
			}
		}
	})
}

func (f *fixture) troubledFirst(limit int) []string {
	f.t.Helper()
	return names(view(f, func(tx *Tx) ([]*task.Task, error) { return tx.TroubledFirst(limit) }))
}

func TestPageOfLargeTasksEndsEarlyAndLosesNone(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		specs := many(10, nil)
		for i := range specs {
			specs[i].Stdin = strings.Repeat("x", 1<<20)
		}
		f.due(specs...)
		first := view(f, func(tx *Tx) ([]*task.Task, error) {
			page, _, err := tx.Tasks(TaskFilter{}, ByName, "", 100)
			return page, err
		})
		want(t, "first page", len(first), "8")
		want(t, "all pages", len(f.list(TaskFilter{}, ByName, 100)), "10")
	})
}

func TestTasksPageUnderEachFilterAndOrder(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		specs := []task.Spec{
			minutely("backup"), minutely("Backup"), minutely("100%"), minutely("报表"), minutely("gone"), minutely("Über"),
		}
		specs[0].Tags, specs[1].Tags, specs[1].Group = []string{"db"}, []string{"db", "eu"}, "dumps"
		specs[5].Command, specs[5].HTTP = "", &task.HTTP{URL: "http://127.0.0.1/"}
		f.due(specs...)
		outcomes := map[string]task.Outcome{
			"backup": task.Succeeded, "Backup": task.Failed, "100%": task.Succeeded, "gone": task.Failed,
		}
		for _, claim := range f.claim() {
			if outcome, ends := outcomes[claim.Spec.Name]; ends {
				f.record(outcome, claim)
			}
		}
		f.delete("gone")
		f.change("100%", func(t *task.Task) { t.Pause(f.now(), task.Never, "ops", "") })
		f.advance(task.OverdueAfter + time.Second)

		for _, c := range []struct {
			filter   TaskFilter
			order    TaskOrder
			expected string
		}{
			{TaskFilter{}, ByName, "[100% Backup backup Über 报表]"},
			{TaskFilter{}, ByNextRun, "[报表 Über backup Backup 100%]"},
			{TaskFilter{}, ByExectime, "[100% Backup backup 报表 Über]"},
			{TaskFilter{}, ByLastRun, "[backup Backup 100% 报表 Über]"},
			{TaskFilter{Search: "BACK"}, ByExectime, "[Backup backup]"},
			{TaskFilter{Search: "gone"}, ByName, "[]"},
			{TaskFilter{Search: "übe"}, ByName, "[Über]"},
			{TaskFilter{Search: "%"}, ByName, "[100%]"},
			{TaskFilter{Search: "_"}, ByNextRun, "[]"},
			{TaskFilter{Search: "\x00\xff"}, ByName, "[]"},
			{TaskFilter{Tag: "db"}, ByName, "[Backup backup]"},
			{TaskFilter{Tag: "db", Group: "dumps"}, ByNextRun, "[Backup]"},
			{TaskFilter{Status: new(task.StatusRunning)}, ByName, "[报表]"},
			{TaskFilter{Status: new(task.StatusFailed)}, ByName, "[Backup]"},
			{TaskFilter{Status: new(task.StatusIdle), Paused: new(false)}, ByName, "[backup Über]"},
			{TaskFilter{Paused: new(true)}, ByName, "[100%]"},
			{TaskFilter{Overdue: true}, ByName, "[Über]"},
		} {
			want(t, "one at a time", f.list(c.filter, c.order, 1), c.expected)
			want(t, "in one page", f.list(c.filter, c.order, 9), c.expected)
		}
		want(t, "counts", view(f, (*Tx).Counts), "{5 1 1 1 1 0 0}")
		want(t, "troubled first", f.troubledFirst(3), "[Backup Über 100%]")
	})
}

func TestTaskWithPartsIsListedOnceInItsPartsCondition(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		soon, reindex := minutely("soon"), daily("reindex")
		soon.Schedule, reindex.Shards, reindex.Tags = "5 12 * * *", 4, []string{"search"}
		f.due(soon, reindex)
		running, idle := TaskFilter{Status: new(task.StatusRunning)}, TaskFilter{Status: new(task.StatusIdle)}
		overdue := TaskFilter{Overdue: true}
		listed := func(filter TaskFilter, expected string) {
			t.Helper()
			for order := range sortKeys {
				want(t, fmt.Sprintf("%+v by %s", filter, order), slices.Sorted(slices.Values(f.list(filter, order, 1))), expected)
			}
		}

		holder := f.holder()
		f.claimAs(holder, everything, 1) // deals the slot
		two := f.claimAs(holder, everything, 2)
		want(t, "parts claimed", len(two), "2")
		listed(TaskFilter{}, "[reindex soon]")
		listed(TaskFilter{Tag: "search", Search: "index"}, "[reindex]")
		listed(running, "[reindex]")
		listed(idle, "[soon]")
		listed(overdue, "[]")
		want(t, "by next run", f.list(TaskFilter{}, ByNextRun, 1), "[reindex soon]")
		want(t, "troubled first", f.troubledFirst(9), "[soon reindex]")
		want(t, "counts", view(f, (*Tx).Counts) == Counts{Tasks: 2, Running: 1}, "true")

		f.record(task.Succeeded, two...)
		f.advance(task.OverdueAfter + time.Second)
		listed(running, "[]")
		listed(idle, "[reindex soon]")
		listed(overdue, "[reindex]")
		want(t, "troubled first, with two parts overdue", f.troubledFirst(9), "[reindex soon]")
		want(t, "counts with them", view(f, (*Tx).Counts) == Counts{Tasks: 2, Overdue: 1}, "true")

		f.record(task.Failed, f.claim()...)
		listed(overdue, "[]")
		listed(TaskFilter{Status: new(task.StatusFailed)}, "[reindex]")
		want(t, "by next run, at rest", f.list(TaskFilter{}, ByNextRun, 1), "[soon reindex]")
		want(t, "counts after a failure", view(f, (*Tx).Counts) == Counts{Tasks: 2, Failed: 1}, "true")
		want(t, "ids", view(f, func(tx *Tx) ([]int64, error) { return tx.MatchingIDs(idle) }), "[1]")
	})
}

func TestPagesAreRightWhereverTheMatchesLie(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		var tagged, unpaused []string
		f.define(many(400, func(i int, s *task.Spec) {
			if i < 9 || i%97 == 0 || i > 390 {
				s.Tags, tagged = []string{"some"}, append(tagged, s.Name)
			}
			if i%2 == 0 {
				s.Command, s.HTTP = "", &task.HTTP{URL: "http://127.0.0.1/"}
			}
		})...)
		f.update(func(tx *Tx) error {
			ids, err := tx.MatchingIDs(TaskFilter{})
			unpaused = nil
			return errors.Join(err, tx.Change(ids, func(t *task.Task) (bool, error) {
				if t.Spec.Tags != nil {
					unpaused = append(unpaused, t.Spec.Name)
				} else {
					t.Pause(tx.Now, tx.Now+1, "ops", "")
				}
				return true, nil
			}))
		})
		for order := range sortKeys {
			want(t, "tagged", f.list(TaskFilter{Tag: "some"}, order, 3), fmt.Sprint(tagged))
			want(t, "not paused", f.list(TaskFilter{Paused: new(false)}, order, 3), fmt.Sprint(unpaused))
		}
	})
}

func TestUnrunnableCountsWhatNoOneNodeAllows(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		specs := many(4, nil)
		specs[0].Command, specs[0].HTTP = "", &task.HTTP{URL: "http://127.0.0.1/"}
		specs[1].Timeout = task.Duration(time.Hour)
		specs[2].RunsOn = map[string]string{"region": "eu"}
		f.define(specs...)
		brief := task.Node{MaxTimeout: task.Duration(time.Minute)}
		requests := task.Node{Kinds: map[string][]string{"http": nil}, Labels: specs[2].RunsOn}
		for expected, nodes := range map[string][]task.Node{
			"0": {{Labels: specs[2].RunsOn}}, "1": {brief, {}}, "2": {requests, brief}, "3": {requests},
		} {
			want(t, "unrunnable", view(f, func(tx *Tx) (int64, error) { return tx.Unrunnable(nodes) }), expected)
		}
	})
}

func TestNodesAreForgottenButTheLastTickIsNot(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.check(f.Announce(t.Context(), &task.Node{Name: "old"}, true))
		f.advance(48 * time.Hour)
		f.check(f.Announce(t.Context(), &task.Node{Name: "new"}, false))
		f.prune(DefaultRetention)
		cluster := view(f, (*Tx).Cluster)
		want(t, "nodes", len(cluster.Nodes), "1")
		want(t, "last tick kept", cluster.LastTick == start, "true")
	})
}

func TestPauseOfAllHoldsTasksCreatedLater(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.update(func(tx *Tx) error { return tx.SetHold(&task.Pause{Since: tx.Now, Until: tx.Now.Add(time.Minute)}) })
		f.due(minutely("late"))
		want(t, "during the pause", names(f.claim()), "[]")
		f.advance(time.Minute)
		want(t, "missed after it", f.claim()[0].State.Missed, "0")
	})
}
