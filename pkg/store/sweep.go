package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/host"
	"github.com/tickrun/tickrun/pkg/task"
)

// helperTime lets the helper of a node that has just exited kill its commands.
const helperTime = 500 * time.Millisecond

// SweepOptions narrow or widen a sweep. A tick's has none.
type SweepOptions struct {
	// OlderThan takes only the runs that started longer ago.
	OlderThan time.Duration
	// Node takes only the runs that this node holds.
	Node string
	// Force takes the runs of a lapsed lease even in their grace.
	Force bool
}

// Swept is the result of a sweep.
type Swept struct {
	Lost []task.Run
	// Expired are the open runs that have timed out or were told to stop.
	Expired []task.Run
	// InGrace counts those of Lost that Force took, and that may still be going.
	InGrace int
	// Stalled counts the database sessions that were ended for holding locks with half a query.
	Stalled int
	// Again, if set, is when another sweep will take runs that this one left
	// only to give their node a moment. It is at most a few seconds away.
	Again    task.Time
	FollowOn []int64
	Clock    Clock
}

// Sweep is Tx.Sweep for a tick. When every lease is in order it writes nothing.
func (s *Store) Sweep(ctx context.Context) (swept Swept, err error) {
	var suspects, expired []int64
	var stalled int
	defer func() { swept.Stalled = stalled }()
	err = s.transact(ctx, s.pools.read, autocommit, func(tx *Tx) (err error) {
		swept.Clock = tx.clock()
		if stalled, err = tx.endStalledSessions(); err != nil {
			return err
		}
		if suspects, err = tx.suspects(); err != nil {
			return err
		}
		expired, err = tx.expiredRuns()
		return err
	})
	if err != nil || len(suspects)+len(expired) == 0 {
		return swept, err
	}
	err = s.Update(ctx, func(tx *Tx) (err error) {
		swept, err = tx.Sweep(SweepOptions{})
		return err
	})
	return swept, err
}

// suspects lists the leases that a sweep has work with, and locks none.
func (tx *Tx) suspects() (ids []int64, err error) {
	leases, err := tx.loadLeases("")
	for _, l := range leases {
		if l.ExpiresAt <= tx.Now || l.Silent(tx.Now) && l.suspectedAt == 0 || tx.liesAhead(&l) {
			ids = append(ids, l.ID)
		}
	}
	return ids, err
}

// Sweep records the runs of lapsed leases as lost once their grace is over, frees
// their tasks, and deletes the leases that are left with none. It waits for no
// lease: what another node has locked is left for the next sweep.
func (tx *Tx) Sweep(o SweepOptions) (Swept, error) {
	swept := Swept{Clock: tx.clock()}
	suspects, err := tx.suspects()
	if err != nil {
		return swept, err
	}
	for _, id := range suspects {
		// One at a time, or MySQL would scan and lock the leases of living nodes too.
		leases, err := tx.loadLeases(" WHERE id = ?"+tx.traits.skipLocked, id)
		if err == nil && len(leases) > 0 {
			err = tx.sweepLease(&leases[0], o, &swept)
		}
		if err != nil {
			return swept, fmt.Errorf("sweep: %w", err)
		}
	}
	swept.Expired, err = tx.expire()
	swept.FollowOn = tx.followOn
	return swept, err
}

func (tx *Tx) sweepLease(lease *leaseRow, o SweepOptions, swept *Swept) error {
	if err := tx.suspect(lease); err != nil || !lease.Silent(tx.Now) {
		return err
	}
	if lease.ExpiresAt > tx.Now && lease.Length > 0 {
		return nil
	}
	held, err := tx.runsUnder(lease.ID)
	if err != nil {
		return err
	}
	var ids []int64
	for _, run := range held {
		ids = append(ids, run.TaskID)
	}
	lost := 0
	for batch := range slices.Chunk(ids, batchRows) {
		tasks, err := tx.lockTasks(batch, tx.traits.skipLocked)
		if err != nil {
			return err
		}
		tasks = slices.DeleteFunc(tasks, func(t *task.Task) bool { return !tx.sweeps(t, lease, o, swept) })
		runs, err := tx.lose(tasks, "stopped renewing its lease")
		if err != nil {
			return err
		}
		swept.Lost = append(swept.Lost, runs...)
		lost += len(runs)
	}
	if lost > 0 {
		if err := tx.noteLost(lease.Lease); err != nil {
			return err
		}
	}
	if lost < len(held) {
		// The row stays, so that its node can come back or the next sweep finds the rest.
		return nil
	}
	return tx.exec("DELETE FROM tickrun_leases WHERE id = ?", lease.ID)
}

// suspect notes what a sweeper can learn of a lease.
func (tx *Tx) suspect(lease *leaseRow) error {
	now := tx.clock().Now() // the lock may have taken long
	switch {
	case tx.liesAhead(lease):
		if err := tx.pullBack(lease); err != nil {
			return err
		}
	case lease.Length == 0:
		return nil
	case lease.ExpiresAt <= tx.Now && host.Exited(lease.process):
		lease.Length, lease.ExpiresAt, lease.suspectedAt = 0, tx.Now, now.Add(helperTime)
	case lease.Silent(tx.Now) && lease.suspectedAt == 0:
		lease.suspectedAt = now
	default:
		return nil
	}
	return tx.saveLease(lease)
}

// settledAt is when a living holder has had the time to renew. A lease also
// lapses while the database is away, and the first node back must not take the
// others for dead. That a suspicion was written shows that it was not away then.
func (l *leaseRow) settledAt() task.Time {
	return l.suspectedAt.Add(min(l.Length/3, serverConnect+time.Second))
}

// sweeps decides on one locked task of a lapsed lease, and notes in swept why.
func (tx *Tx) sweeps(t *task.Task, lease *leaseRow, o SweepOptions, swept *Swept) bool {
	if !t.Holds(t.State.Number, lease.ID) {
		return false
	}
	if o.Node != "" && o.Node != lease.Node {
		return false
	}
	if o.OlderThan > 0 && tx.Now.Sub(t.State.Current.StartedAt) <= o.OlderThan {
		return false
	}
	inGrace := tx.Now < t.GraceEnd(lease.Lease)
	if inGrace && !o.Force {
		return false
	}
	if settled := lease.settledAt(); tx.Now < settled {
		swept.Again = max(swept.Again, settled)
		return false
	}
	if inGrace {
		swept.InGrace++
	}
	return true
}

// lose records the runs of locked tasks as lost, with what output was shared.
// what says what their node did.
func (tx *Tx) lose(tasks []*task.Task, what string) (lost []task.Run, err error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	outputs, err := tx.sharedEnds(tasks)
	if err != nil {
		return nil, err
	}
	for _, t := range tasks {
		reason := fmt.Sprintf("node %s %s, so the result is unknown", t.State.Current.Node, what)
		t.Finish(tx.Now, task.Ending{Result: task.Result{Outcome: task.Lost, Error: reason, Output: outputs[t.ID]}})
		lost = append(lost, t.Effects.Recorded.Run)
	}
	return lost, tx.save(tasks, isRunning)
}

// RunningLongerThan returns the tasks whose run in progress started longer ago.
func (tx *Tx) RunningLongerThan(age time.Duration) ([]*task.Task, error) {
	tasks, err := tx.runningTasks("")
	return slices.DeleteFunc(tasks, func(t *task.Task) bool { return tx.Now.Sub(t.State.Current.StartedAt) < age }), err
}
