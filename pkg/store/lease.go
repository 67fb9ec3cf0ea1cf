package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/tickrun/tickrun/pkg/task"
)

// Acquire gives the node a new lease, under an id that was never used.
func (s *Store) Acquire(ctx context.Context, node string) (task.Holder, error) {
	holder := task.Holder{Node: node, Lease: rand.Int64() | 1}
	return holder, s.transact(ctx, s.pools.lease, autocommit, func(tx *Tx) error {
		return tx.exec("INSERT INTO tickrun_leases (id, node, expires_at) VALUES (?, ?, ?)", holder.Lease, node, tx.Now.Add(s.lease))
	})
}

// Renew extends a lease that is still live. A lapsed one stays lapsed: another
// node may already be running its tasks.
func (s *Store) Renew(ctx context.Context, lease int64) error {
	return s.transact(ctx, s.pools.lease, writing, func(tx *Tx) error {
		expires, err := tx.lockLiveLease(lease)
		if err != nil {
			return fmt.Errorf("renew lease: %w", err)
		}
		return tx.exec("UPDATE tickrun_leases SET expires_at = ? WHERE id = ?", max(expires, tx.Now.Add(s.lease)), lease)
	})
}

// Release lets a lease lapse at once. The node must have no process left under it.
func (s *Store) Release(ctx context.Context, lease int64) error {
	return s.transact(ctx, s.pools.lease, autocommit, func(tx *Tx) error {
		return tx.exec("UPDATE tickrun_leases SET expires_at = ? WHERE id = ? AND expires_at > ?", tx.Now, lease, tx.Now)
	})
}

// Leases returns every lease, lapsed or not, by id.
func (tx *Tx) Leases() (map[int64]task.Lease, error) {
	leases := map[int64]task.Lease{}
	l := task.Lease{Length: tx.store.lease}
	return leases, tx.rows("SELECT id, node, expires_at FROM tickrun_leases", nil, []any{&l.ID, &l.Node, &l.ExpiresAt}, func() error {
		leases[l.ID] = l
		return nil
	})
}

// lockLiveLease locks the lease and then checks its expiry, counting the time
// that the lock took. While it is locked, no sweep can take its runs.
func (tx *Tx) lockLiveLease(lease int64) (expires task.Time, err error) {
	err = tx.scan("SELECT expires_at FROM tickrun_leases WHERE id = ?"+tx.traits.forUpdate, []any{lease}, &expires)
	if errors.Is(err, ErrNotFound) || err == nil && expires <= tx.clock().Now() {
		return 0, ErrLeaseLost
	}
	return expires, err
}
