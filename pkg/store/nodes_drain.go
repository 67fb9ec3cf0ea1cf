package store

import (
	"context"
	"errors"

	"github.com/tickrun/tickrun/pkg/task"
)

// isNotDrained stands in the query that finds tasks to claim, so it adds no statement.
// A count is never made into a join, which would lock the node's row with the tasks.
const isNotDrained = "(SELECT COUNT(*) FROM tickrun_nodes n WHERE n.name = ? AND n.drained_at > 0) = 0"

// DrainNode stops a node's claims until ResumeNode, and reports whether it was
// not drained before. AwaitClaims must follow the commit.
func (tx *Tx) DrainNode(name string) (changed bool, err error) {
	rows, err := tx.execCount("UPDATE tickrun_nodes SET drained_at = ? WHERE name = ? AND drained_at = 0", tx.Now, name)
	if err != nil {
		return false, err
	}
	return rows > 0, tx.changePartsOn([]string{name}, (*task.Task).ExcuseNode)
}

// ResumeNode ends a drain, and reports whether there was one.
func (tx *Tx) ResumeNode(name string) (changed bool, err error) {
	rows, err := tx.execCount("UPDATE tickrun_nodes SET drained_at = 0 WHERE name = ? AND drained_at > 0", name)
	return rows > 0, err
}

// AwaitClaims returns once the claims that the node has begun are over. A claim
// locks its lease before it looks for a drain, so any later one sees it.
func (tx *Tx) AwaitClaims(name string) error {
	leases, err := column[int64](tx, "SELECT id FROM tickrun_leases WHERE node = ? ORDER BY id", name)
	if err != nil {
		return err
	}
	for _, id := range leases {
		if _, err := tx.lockLease(id); err != nil && !errors.Is(err, ErrLeaseLost) {
			return err
		}
	}
	return nil
}

// RenewDrain keeps the node's drain, if it has one, from being forgotten.
func (s *Store) RenewDrain(ctx context.Context, name string) error {
	return s.transact(ctx, s.pools.write, autocommit, func(tx *Tx) error {
		return tx.exec("UPDATE tickrun_nodes SET drained_at = ? WHERE name = ? AND drained_at > 0", tx.Now, name)
	})
}
