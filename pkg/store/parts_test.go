package store

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// claimParts claims until nothing is left for a node of this name.
func (f *fixture) claimParts(node string) (claims []*task.Task) {
	f.t.Helper()
	holder, filter := f.holder(), everything
	holder.Node = node
	filter.Placements = (&task.Node{Labels: map[string]string{"node": node}}).Placements()
	for range 2 { // the task, and then its parts
		claims = append(claims, f.claimAs(holder, filter, batchRows)...)
	}
	slices.SortFunc(claims, task.ComparePartNames)
	return claims
}

func partsOf(claims []*task.Task) (parts []string) {
	for _, t := range claims {
		parts = append(parts, t.PartName()+"@"+t.State.Current.Slot.Std().Format("15:04"))
	}
	return parts
}

func (f *fixture) join(names ...string) {
	f.t.Helper()
	for _, name := range names {
		f.check(f.Announce(f.t.Context(), &task.Node{Name: name, Labels: map[string]string{"node": name}}, true))
	}
}

func reindexInShards(shards int) task.Spec {
	spec := minutely("reindex")
	spec.Shards = shards
	return spec
}

func follower(parent string) task.Spec {
	return task.Spec{Name: "child", Command: "true", After: []string{parent}}
}

func TestShardsAreOneTaskWithOneHistoryAndOneResult(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(reindexInShards(3), follower("reindex"))
		parts := f.claimParts("a")
		want(t, "claimed", partsOf(parts), "[0@12:00 1@12:00 2@12:00]")
		want(t, "counts", view(f, (*Tx).Counts) == Counts{Tasks: 2, Running: 1}, "true")
		want(t, "running", len(f.runs(RunFilter{Task: f.task("reindex"), Outcome: task.Running}, 2)), "3")

		f.record(task.Succeeded, parts[:2]...)
		want(t, "before the last has ended", names(f.claimParts("a")), "[]")
		f.record(task.Succeeded, parts[2])
		child := f.claimParts("a")
		want(t, "afterwards", names(child), "[child]")
		f.record(task.Succeeded, child...)

		f.advance(time.Minute)
		parts = f.claimParts("b")
		f.record(task.Failed, parts[0], parts[2])
		f.record(task.Succeeded, parts[1])
		whole := f.task("reindex")
		want(t, "runs, failures and slots in a row",
			[]int64{whole.State.Runs, whole.State.Failures, whole.State.ConsecutiveFailures}, "[6 2 1]")
		want(t, "after a failure", names(f.claimParts("a")), "[]")
		var numbers []int64
		for _, run := range f.runs(RunFilter{Task: whole}, 4) {
			numbers = append(numbers, run.Number)
		}
		want(t, "numbers", numbers, "[6 5 4 3 2 1]")
	})
}

func TestRacingNodesTakeEachPartOnce(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(reindexInShards(200))
		var racers sync.WaitGroup
		for range 4 {
			holder := f.holder()
			racers.Go(func() {
				for range 40 {
					if claims := f.claimAs(holder, everything, 16); len(claims) > 0 {
						f.record(task.Succeeded, claims...)
					}
				}
			})
		}
		racers.Wait()
		if rest := f.claimParts("a"); len(rest) > 0 {
			f.record(task.Succeeded, rest...)
		}
		parts := map[string]bool{}
		runs := f.runs(RunFilter{}, 1000)
		for _, run := range runs {
			parts[run.Part] = true
		}
		state := f.task("reindex").State
		want(t, "runs, parts, running, rounds", []int{len(runs), len(parts), state.PartsRunning, len(state.Rounds)},
			"[200 200 0 0]")
	})
}

func TestEveryNodeRunsEachSlotAndOneThatWasAwayFollowsMissed(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		clean := minutely("clean")
		clean.EveryNode = true
		f.join("a", "b")
		f.due(clean)
		f.advance(time.Second)
		f.join("late")
		f.record(task.Succeeded, f.claimParts("a")...)
		want(t, "a node that joined after the slot", partsOf(f.claimParts("late")), "[]")

		f.advance(time.Minute)
		f.record(task.Succeeded, append(f.claimParts("a"), f.claimParts("late")...)...)
		back := f.claimParts("b")
		want(t, "the node that was away", partsOf(back), "[b@12:01]")
		want(t, "what it missed", f.record(task.Succeeded, back...).Runs[0].Missed, "1")
		state := f.task("clean").State
		want(t, "runs, missed, failing", []int64{state.Runs, state.Missed, state.ConsecutiveFailures}, "[4 1 0]")
	})
}

func TestDeadNodesPartIsSweptAndRetriedAlone(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		reindex := daily("reindex")
		reindex.Shards, reindex.OutageGrace = 2, new(task.Duration(0))
		reindex.Retries, reindex.RetryOn = 1, []task.Outcome{task.Lost}
		f.due(reindex, follower("reindex"))
		f.record(task.Succeeded, f.claimParts("a")[0])
		f.advance(DefaultLease)
		want(t, "lost", f.sweep()[0].Part, "1")
		f.advance(task.DefaultRetryDelay)
		again := f.claimParts("b")
		want(t, "retried", []any{partsOf(again), again[0].State.Number}, "[[1@12:00] 3]")
		f.record(task.Succeeded, again...)
		want(t, "afterwards", names(f.claimParts("b")), "[child]")
	})
}

func TestEachPartTakesASeatInItsGroup(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.update(func(tx *Tx) error { return tx.PutGroup(task.Group{Name: "heavy", Limit: 2}) })
		reindex := reindexInShards(3)
		reindex.Group = "heavy"
		f.due(reindex)
		first := f.claimParts("a")
		want(t, "at once", len(first), "2")
		f.record(task.Succeeded, first...)
		want(t, "then", len(f.claimParts("a")), "1")
	})
}

func TestTaskThatIsSplitAnewWaitsForItsOldParts(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		rows := func() string {
			const query = "SELECT COUNT(*) FROM tickrun_states"
			return fmt.Sprint(view(f, func(tx *Tx) ([]int, error) { return column[int](tx, query) }))
		}
		f.due(reindexInShards(3))
		for _, redefine := range []func(){
			func() { f.define(reindexInShards(2)) },
			func() { f.delete("reindex"); f.define(reindexInShards(2)) },
			func() { f.define(minutely("reindex")) },
		} {
			old := f.claimParts("a")
			f.record(task.Succeeded, old[0])
			redefine()
			f.advance(time.Minute)
			want(t, "beside the old parts", partsOf(f.claimParts("a")), "[]")
			f.record(task.Succeeded, old[1:]...)
			want(t, "rows once they have ended", rows(), "[1]")
		}
		want(t, "as a plain task", partsOf(f.claimParts("a")), "[@12:03]")
	})
}

func TestCancelReachesOnePartOrAll(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(reindexInShards(3))
		parts := f.claimParts("a")
		stopsAfter := func(number int64) int {
			f.change("reindex", func(t *task.Task) {
				_, err := t.Cancel(f.now(), number, "ops")
				f.check(err)
			})
			stops, _, err := f.Stops(t.Context(), parts[0].State.Current.Lease)
			f.check(err)
			return len(stops)
		}
		want(t, "by number", stopsAfter(2), "1")
		want(t, "all", stopsAfter(0), "3")
	})
}
