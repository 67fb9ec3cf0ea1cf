package store

import (
	"errors"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

const aYear = 365 * 24 * time.Hour

func (f *fixture) rewind() (ahead Ahead) {
	f.t.Helper()
	f.update(func(tx *Tx) (err error) {
		if err := tx.LockDefinitions(); err != nil {
			return err
		}
		ahead, err = tx.Rewind()
		return err
	})
	return ahead
}

func (f *fixture) savedAhead() bool { return view(f, (*Tx).Totals).LatestSave.AheadOf(f.now()) }

func TestRewindRepairsAJumpOnce(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		const count = batchRows + 1
		f.due(append(many(count, nil), task.Spec{Name: "by hand", Command: "true"})...)
		runAll := func() int { return len(f.recordAll(f.claim())) + len(f.recordAll(f.claim())) }
		runAll()
		today := task.At(f.now().Std().Truncate(time.Hour))
		want(t, "ahead at first", f.savedAhead(), "false")

		f.advance(aYear)
		runAll()
		f.advance(time.Minute - aYear)
		want(t, "ahead after the jump", f.savedAhead(), "true")
		want(t, "runs of this hour", view(f, (*Tx).Totals).Hours[today].Runs, "1001")
		want(t, "dry run", view(f, (*Tx).FindAhead).Existing, "1001")
		want(t, "due", runAll(), "0")

		untouched := f.task("by hand").Stored
		want(t, "rewound", f.rewind().Existing, "1001")
		want(t, "ahead after rewinding", f.savedAhead(), "false")
		want(t, "rewound again", f.rewind().Existing, "0")
		want(t, "the right task is as it was", f.task("by hand").Stored == untouched, "true")
		f.advance(time.Minute)
		want(t, "due at the next slot", runAll(), "1001")
	})
}

func (f *fixture) recordAll(claims []*task.Task) []*task.Task {
	f.t.Helper()
	if len(claims) > 0 {
		f.record(task.Succeeded, claims...)
	}
	return claims
}

func TestTimesStayAheadUntilAnEarlyRunHasEnded(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.define(minutely("backup"))
		f.advance(aYear)
		early := f.claim()
		f.advance(-aYear)
		want(t, "running", f.rewind().Running, "1")
		want(t, "ahead while it runs", f.savedAhead(), "true")

		f.record(task.Succeeded, early...)
		want(t, "rewound", f.rewind().Existing, "1")
		want(t, "ahead in the end", f.savedAhead(), "false")
	})
}

func TestRecordOfAnEarlyRunShowsTheJumpThatItsClaimDidNot(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.define(task.Spec{Name: "backup", Schedule: "0 18 * * *", Command: "true"})
		before := view(f, (*Tx).Totals).LatestSave
		f.advance(8 * time.Hour)
		early := f.claim()
		want(t, "a claim writes no totals", view(f, (*Tx).Totals).LatestSave == before, "true")
		f.advance(-8 * time.Hour)
		f.record(task.Succeeded, early...)
		want(t, "ahead", f.savedAhead(), "true")
	})
}

func TestRewindBringsBackThePauseOfAllTasks(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		then := f.now().Add(aYear)
		f.update(func(tx *Tx) error {
			return errors.Join(tx.LockDefinitions(), tx.SetHold(&task.Pause{Since: then, Until: then.Add(time.Hour)}))
		})
		f.rewind()
		want(t, "left of it", view(f, (*Tx).Hold).Until.Sub(f.now()), "1h0m0s")
	})
}

func TestTotalsKeepABoundedNumberOfHours(t *testing.T) {
	var totals Totals
	now := start
	for range 3 * keptHours {
		now = now.Add(time.Hour)
		totals.add(now, &Totals{Hours: map[task.Time]Hour{now: {Runs: 1}}})
	}
	want(t, "hours", len(totals.Hours) == keptHours, "true")
	want(t, "runs a day ago", totals.Hours[now.Add(-24*time.Hour)].Runs, "1")
}
