package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// Swept is the result of a sweep.
type Swept struct {
	Lost     []task.Run
	FollowOn []int64
	Clock    Clock
}

// Sweep is Tx.Sweep for a tick. When no lease has lapsed it writes nothing.
func (s *Store) Sweep(ctx context.Context) (swept Swept, err error) {
	var lapsed int
	err = s.transact(ctx, s.pools.read, autocommit, func(tx *Tx) error {
		swept.Clock = tx.clock()
		return tx.scan("SELECT COUNT(*) FROM tickrun_leases WHERE expires_at <= ?", []any{tx.Now}, &lapsed)
	})
	if err != nil || lapsed == 0 {
		return swept, err
	}
	err = s.Update(ctx, func(tx *Tx) error {
		swept.Lost, err = tx.Sweep(0)
		swept.FollowOn = tx.followOn
		return err
	})
	return swept, err
}

type lapsedLease struct {
	id      int64
	expired task.Time
}

// Sweep deletes lapsed leases, records their runs as lost and frees their
// tasks. With olderThan it takes only the runs that started longer ago. It
// waits for no lock: what another node has locked is left for the next sweep.
func (tx *Tx) Sweep(olderThan time.Duration) (lost []task.Run, err error) {
	leases, err := collect(tx, func(l *lapsedLease) []any { return []any{&l.id, &l.expired} },
		"SELECT id, expires_at FROM tickrun_leases WHERE expires_at <= ?"+tx.traits.skipLocked, tx.Now)
	if err != nil {
		return nil, err
	}
	for _, lease := range leases {
		runs, err := tx.sweepLease(lease, olderThan)
		if err != nil {
			return nil, fmt.Errorf("sweep: %w", err)
		}
		lost = append(lost, runs...)
	}
	return lost, nil
}

func (tx *Tx) sweepLease(lease lapsedLease, olderThan time.Duration) (lost []task.Run, err error) {
	// Every claim under the lease was made, and so was due, before it expired.
	held, err := column[int64](tx, "SELECT s.id FROM tickrun_states s"+tx.using("tickrun_states_due")+"WHERE "+dueBy+" AND s.lease_id = ?", lease.expired, lease.id)
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(held, batchRows) {
		tasks, err := tx.lockTasks(batch, tx.traits.skipLocked)
		if err != nil {
			return nil, err
		}
		tasks = slices.DeleteFunc(tasks, func(t *task.Task) bool {
			return !t.Holds(t.State.Number, lease.id) || olderThan > 0 && tx.Now.Sub(t.State.Current.StartedAt) <= olderThan
		})
		outputs, err := tx.liveOutputs(tasks)
		if err != nil {
			return nil, err
		}
		for _, t := range tasks {
			reason := fmt.Sprintf("node %s stopped renewing its lease, so the result is unknown", t.State.Current.Node)
			t.Finish(tx.Now, task.Ending{Result: task.Result{Outcome: task.Lost, Error: reason, Output: outputs[t.ID]}})
			lost = append(lost, t.Effects.Recorded.Run)
		}
		if err := tx.save(tasks, isRunning); err != nil {
			return nil, err
		}
	}
	if len(lost) < len(held) {
		// The row stays, lapsed, so that the next sweep finds the rest.
		return lost, nil
	}
	return lost, tx.exec("DELETE FROM tickrun_leases WHERE id = ?", lease.id)
}

// RunningLongerThan returns the tasks whose run in progress started longer ago.
// After a Sweep they are those under a live lease, which only Stop may end.
func (tx *Tx) RunningLongerThan(age time.Duration) ([]*task.Task, error) {
	tasks, err := tx.runningTasks("")
	return slices.DeleteFunc(tasks, func(t *task.Task) bool { return tx.Now.Sub(t.State.Current.StartedAt) < age }), err
}
