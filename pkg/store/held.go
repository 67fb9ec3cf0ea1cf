package store

import (
	"context"
	"slices"

	"github.com/tickrun/tickrun/pkg/task"
)

// RunID names a run.
type RunID struct{ TaskID, Number int64 }

// RunsUnder lists the runs that the database has under a lease.
func (s *Store) RunsUnder(ctx context.Context, lease int64) (runs []RunID, err error) {
	err = s.transact(ctx, s.pools.read, peeking, func(tx *Tx) (err error) {
		runs, err = tx.runsUnder(lease)
		return err
	})
	return runs, err
}

func (tx *Tx) runsUnder(lease int64) ([]RunID, error) {
	// No run was due after its claim, but the clock may have gone back a little since.
	bound := tx.runningBound().Add(max(tx.store.lease, DefaultLease))
	return collect(tx, func(r *RunID) []any { return []any{&r.TaskID, &r.Number} },
		"SELECT s.id, s.number FROM tickrun_states s"+tx.using("tickrun_states_due")+"WHERE "+dueBy+" AND s.lease_id = ?",
		bound, lease)
}

// Disown records as lost some runs that are under a lease although its node does
// not have them, as after the database has lost the commit of their records.
func (s *Store) Disown(ctx context.Context, lease int64, strays []RunID) (lost []task.Run, err error) {
	err = s.updateOwnRuns(ctx, func(tx *Tx) error {
		lost = nil
		for batch := range slices.Chunk(strays, batchRows) {
			var ids []int64
			numbers := map[int64]int64{}
			for _, stray := range batch {
				ids = append(ids, stray.TaskID)
				numbers[stray.TaskID] = stray.Number
			}
			tasks, err := tx.lockTasks(ids, tx.traits.forUpdate)
			if err != nil {
				return err
			}
			tasks = slices.DeleteFunc(tasks, func(t *task.Task) bool { return !t.Holds(numbers[t.ID], lease) })
			runs, err := tx.lose(tasks, "no longer had this run (the database may have lost a commit)")
			if err != nil {
				return err
			}
			lost = append(lost, runs...)
		}
		return nil
	})
	return lost, err
}

// MarkStuck notes why the holder of a run cannot end it.
func (s *Store) MarkStuck(ctx context.Context, lease int64, run RunID, why string) error {
	return s.updateOwnRuns(ctx, func(tx *Tx) error {
		return tx.Change([]int64{run.TaskID}, func(t *task.Task) (bool, error) {
			if !t.Holds(run.Number, lease) {
				return false, nil
			}
			t.State.Current.Stuck = task.Storable(why)
			return true, nil
		})
	})
}

// Stop is a run that its holder should cancel.
type Stop struct {
	RunID
	Reason string
}

// Stops lists the runs under a lease that were canceled or are being replaced,
// and gives the database's time.
func (s *Store) Stops(ctx context.Context, lease int64) (stops []Stop, now task.Time, err error) {
	err = s.transact(ctx, s.pools.read, peeking, func(tx *Tx) error {
		const condition = "WHERE s.stop_at > 0 AND s.stop_at <= ? AND s.lease_id = ?"
		tasks, err := tx.loadTasks(tx.using("tickrun_states_stop")+condition, tx.Now, lease)
		stops, now = nil, tx.Now
		for _, t := range tasks {
			if at, reason := t.StopAt(); at != 0 {
				stops = append(stops, Stop{RunID{t.ID, t.State.Number}, reason})
			}
		}
		return err
	})
	return stops, now, err
}
