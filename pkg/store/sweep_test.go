package store

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestSweptRunIsLostForGood(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("backup"))
		stale := f.claim()
		f.advance(DefaultLease - time.Millisecond)
		want(t, "swept early", len(f.sweep()), "0")
		f.advance(time.Millisecond)
		want(t, "swept", f.sweep()[0].Outcome, "lost")

		next := f.claim()
		want(t, "stale record", f.record(task.Succeeded, stale...).Runs, "[<nil>]")
		want(t, "both at once", f.record(task.Succeeded, next[0], stale[0]).Runs[1], "<nil>")
		runs := f.runs(RunFilter{}, 10)
		want(t, "history", []task.Outcome{runs[0].Outcome, runs[1].Outcome}, "[succeeded lost]")
	})
}

func TestLapsedLeaseIsNeverRevived(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("backup"))
		holder := f.holder()
		f.advance(DefaultLease)
		for _, when := range []string{"before the sweep", "after it"} {
			_, err := f.Claim(t.Context(), holder, everything, 1)
			want(t, "claim refused "+when, errors.Is(err, ErrLeaseLost), "true")
			want(t, "renewal refused "+when, errors.Is(f.Renew(t.Context(), holder.Lease), ErrLeaseLost), "true")
			f.sweep()
		}
	})
}

func TestSweepFindsTheOneDeadRunAmongManyLive(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(many(batchRows+2, nil)...)
		live := f.holder()
		f.claimAs(live, everything, batchRows+1)
		dead := f.claim()
		var lost []task.Run
		for range 10 {
			f.advance(DefaultLease / 2)
			f.check(f.Renew(t.Context(), live.Lease))
			lost = append(lost, f.sweep()...)
		}
		want(t, "lost", len(lost), "1")
		want(t, "its task", lost[0].Task, dead[0].Spec.Name)
	})
}

func TestSweepOlderThanLeavesYoungerRunsForLater(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(many(2, nil)...)
		holder := f.holder()
		f.claimAs(holder, everything, 1)
		f.advance(40 * time.Second)
		f.claimAs(holder, everything, 1)
		f.advance(30 * time.Second)
		f.update(func(tx *Tx) error {
			lost, err := tx.Sweep(time.Minute)
			want(t, "older than a minute", len(lost), "1")
			return err
		})
		want(t, "the rest", len(f.sweep()), "1")
	})
}

func TestRecordAndSweepAgreeOnOneOutcome(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(many(60, nil)...)
		claims := f.claim()
		f.advance(DefaultLease)
		var recorded, lost int64
		var racers sync.WaitGroup
		racers.Go(func() {
			for _, claim := range claims {
				if f.record(task.Succeeded, claim).Runs[0] != nil {
					recorded++
				}
			}
		})
		racers.Go(func() {
			for range 5 {
				lost += int64(len(f.sweep()))
			}
		})
		racers.Wait()
		outcomes := view(f, (*Tx).Totals).Outcomes
		if recorded+lost != 60 || outcomes[task.Succeeded] != recorded || outcomes[task.Lost] != lost {
			t.Fatalf("%d recorded and %d lost of 60, and the totals say %v", recorded, lost, outcomes)
		}
	})
}

func TestStopsReachOnlyTheHolder(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		replaced := minutely("replaced")
		replaced.Schedule, replaced.Overlap = "0,20 * * * * *", task.OverlapReplace
		f.due(minutely("canceled"), replaced)
		holder := f.holder()
		f.claimAs(holder, everything, 2)
		stops := func(holder task.Holder) []Stop {
			stops, err := f.Stops(t.Context(), holder.Lease)
			f.check(err)
			return stops
		}
		f.change("canceled", func(t *task.Task) { f.check(t.Cancel(f.now(), "ops")) })
		want(t, "stops", stops(holder), "[{1 1 canceled by ops}]")
		want(t, "another's stops", stops(f.holder()), "[]")
		f.advance(20 * time.Second)
		want(t, "at the next slot", len(stops(holder)), "2")
	})
}
