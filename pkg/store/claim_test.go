package store

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestRacingClaimsTakeEachSlotOnce(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(many(300, nil)...)
		var racers sync.WaitGroup
		for range 6 {
			holder := f.holder()
			racers.Go(func() {
				for tasks := f.claimAs(holder, everything, 20); len(tasks) > 0; tasks = f.claimAs(holder, everything, 20) {
					f.record(task.Succeeded, tasks...) // free again before the losers look
				}
			})
		}
		racers.Wait()
		f.record(task.Succeeded, f.claim()...) // any that all passed over while locked

		runs := f.runs(RunFilter{}, 1000)
		want(t, "runs", len(runs), "300")
		want(t, "a second run", slices.ContainsFunc(runs, func(r task.Run) bool { return r.Number != 1 }), "false")
		want(t, "totals", view(f, (*Tx).Totals).Outcomes, "map[succeeded:300]")
	})
}

func TestClaimTakesTheOldestAndOnlyWhatItsFilterAllows(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		early, request, pinned, long := minutely("early"), minutely("request"), minutely("pinned"), minutely("long")
		early.Schedule = "45 * * * * *"
		request.Command, request.HTTP = "", &task.HTTP{URL: "http://127.0.0.1/"}
		pinned.RunsOn = map[string]string{"region": "eu"}
		long.Timeout = task.Duration(time.Hour)
		f.due(minutely("plain"), request, pinned, long, early)

		holder, filter := f.holder(), everything
		filter.Deadline, filter.DefaultTimeout = f.now().Add(time.Minute), time.Minute
		want(t, "first", names(f.claimAs(holder, filter, 1)), "[early]")
		want(t, "then", names(f.claimAs(holder, filter, 9)), "[plain]")
		filter.Placements = (&task.Node{Labels: map[string]string{"region": "eu", "node": "a"}}).Placements()
		want(t, "with the label", names(f.claimAs(holder, filter, 9)), "[pinned]")
		want(t, "with no budget", names(f.claim()), "[long]")
		filter.Kind, filter.Horizon = task.KindHTTP, f.now()-1
		want(t, "past the horizon", names(f.claimAs(holder, filter, 9)), "[]")
		filter.FollowOn = []int64{f.task("request").ID}
		want(t, "as a follow-on", names(f.claimAs(holder, filter, 9)), "[request]")
	})
}

func TestRecreatedTaskDoesNotOverlapItsOldRun(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("备份 100%?"))
		old := f.claim()
		f.delete("备份 100%?")
		f.define(minutely("备份 100%?"))
		f.advance(time.Minute)
		want(t, "claimed beside the old run", len(f.claim()), "0")

		f.record(task.Succeeded, old...)
		next := f.claim()
		want(t, "next number", next[0].State.Number, "2")
		want(t, "the old run recorded twice", f.record(task.Failed, old...).Runs, "[<nil>]")
		want(t, "status", f.task("备份 100%?").Status(), "running")
	})
}

func TestEditsDuringARunSurviveIt(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("disabled"), minutely("moved"), minutely("deleted"), minutely("paused"))
		claims := f.claim()
		disabled, moved := minutely("disabled"), minutely("moved")
		disabled.Enabled, moved.Schedule = new(false), "0 9 * * *"
		f.define(disabled, moved)
		f.delete("deleted")
		f.change("paused", func(t *task.Task) { t.Pause(f.now(), task.Never, "ops", "") })
		f.record(task.Succeeded, claims...)

		f.advance(time.Hour)
		want(t, "claimed", names(f.claim()), "[]")
		want(t, "runs", len(f.runs(RunFilter{Outcome: task.Succeeded}, 10)), "4")
		want(t, "moved to", f.task("moved").DueAt().Std(), "2027-03-02 09:00:00 +0000 UTC")
		want(t, "counts", view(f, (*Tx).Counts) == Counts{Tasks: 3, Paused: 1}, "true")
	})
}

func TestUnreadableTasksAreFlaggedAndOthersRun(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("garbled"), minutely("zone"), minutely("state"), minutely("fine"))
		f.sql("UPDATE tickrun_tasks SET spec = '{oops' WHERE name = 'garbled'")
		f.sql(`UPDATE tickrun_tasks SET spec = ? WHERE name = 'zone'`,
			`{"name":"zone","command":"true","schedule":"* * * * *","timezone":"Mars/Base"}`)
		f.sql("UPDATE tickrun_states SET state = 'oops' WHERE id = ?", f.task("state").ID)

		want(t, "claimed", names(f.claim()), "[fine]")
		for _, name := range []string{"garbled", "zone", "state"} {
			if why := f.task(name).Why(view(f, (*Tx).Cluster)); !strings.Contains(why, " be read") {
				t.Errorf("%s is not flagged: %s", name, why)
			}
		}
		upcoming, err := f.Peek(t.Context(), []ClaimFilter{everything})
		f.check(err)
		want(t, "still due", upcoming.Next[0].Due <= f.now(), "false")

		f.define(minutely("garbled"))
		f.advance(time.Minute)
		want(t, "claimed once fixed", names(f.claim()), "[garbled]")
	})
}

func TestRunWithADamagedStateIsRecordedAndGivesUpItsSeat(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(many(2, func(_ int, s *task.Spec) { s.Group = "reports" })...)
		f.sql("UPDATE tickrun_states SET state = 'oops' WHERE id = ?", f.claim()[0].ID)
		f.advance(DefaultLease)
		want(t, "swept", len(f.sweep()), "1")
		want(t, "claimed", names(f.claim()), "[task-0001]")
	})
}

func TestGroupLimitHoldsAndHidesNoOtherTask(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.update(func(tx *Tx) error { return tx.PutGroup(task.Group{Name: "reports", Limit: 2}) })
		f.due(many(12, func(i int, s *task.Spec) {
			if i < 11 {
				s.Group, s.Schedule = "reports", "45 * * * * *"
			}
		})...)
		seated := f.claimAs(f.holder(), everything, 5)
		want(t, "first claim", len(seated), "2")
		want(t, "behind the full group", names(f.claimAs(f.holder(), everything, 5)), "[task-0011]")
		upcoming, err := f.Peek(t.Context(), []ClaimFilter{everything})
		f.check(err)
		want(t, "upcoming", upcoming.Next[0] == Next{Due: task.Never, Blocked: true}, "true")

		f.delete(seated[0].Spec.Name)
		want(t, "while a deleted member runs", len(f.claim()), "0")
		f.record(task.Succeeded, seated[0])
		want(t, "after one ended", len(f.claim()), "1")
		f.advance(2 * DefaultLease)
		f.sweep()
		want(t, "full after a sweep", view(f, (*Tx).Cluster).FullGroups, "map[]")
	})
}

func TestRecordMakesChildrenDue(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		load := task.Spec{Name: "load", Command: "true", After: []string{"a", "b"}}
		f.due(load, task.Spec{Name: "repair", Command: "true", AfterFailure: []string{"a"}}, minutely("a"), minutely("b"))
		parents := f.claim()
		want(t, "after one parent", f.record(task.Succeeded, parents[0]).FollowOn, "[]")

		changed := minutely("a")
		changed.Command = "false"
		f.define(changed) // the chain and its progress stay
		want(t, "after both", f.record(task.Succeeded, parents[1]).FollowOn, "[1]")
		want(t, "claimed", names(f.claim()), "[load]")
		want(t, "children", view(f, func(tx *Tx) ([]string, error) { return tx.Children("a") }), "[load repair]")
		want(t, "chains", len(view(f, (*Tx).Chains)), "2")
	})
}

func TestClaimInDoubtIsConfirmedBehindItsCommit(t *testing.T) {
	t.Parallel()
	servers := map[string]func(testing.TB) string{"postgres": databases.Postgres, "mysql": databases.MySQL}
	for name, database := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy, err := databases.NewProxy(database(t))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(proxy.Close)
			f := open(t, proxy.URL)
			f.due(minutely("backup"))
			holder := f.holder()

			proxy.LoseNextCommitReply(300 * time.Millisecond)
			claimed, err := f.Claim(t.Context(), holder, everything, 9)
			if !errors.Is(err, ErrInDoubt) {
				t.Fatalf("claim: got %v, want ErrInDoubt", err)
			}
			held, err := f.Confirm(t.Context(), holder.Lease, claimed.Tasks)
			f.check(err)
			want(t, "held", names(held), "[backup]")
			held, err = f.Confirm(t.Context(), f.holder().Lease, claimed.Tasks)
			f.check(err)
			want(t, "held by another lease", names(held), "[]")
		})
	}
}
