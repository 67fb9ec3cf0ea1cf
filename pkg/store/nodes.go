package store

import (
	"context"
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// Announce records that a node has started or, with ticked, was ticked.
func (s *Store) Announce(ctx context.Context, node *task.Node, ticked bool) error {
	return s.transact(ctx, s.pools.write, autocommit, func(tx *Tx) error {
		detail, lastTick := encode(node), task.Time(0)
		set, values := " seen_at = ?, description = ?", []any{tx.Now, detail}
		if ticked {
			lastTick, set, values = tx.Now, set+", last_tick = ?", append(values, tx.Now)
		}
		const insert = "INSERT INTO tickrun_nodes (name, joined_at, seen_at, last_tick, description) VALUES (?, ?, ?, ?, ?) "
		return tx.exec(insert+tx.traits.onConflict+set,
			append([]any{node.Name, tx.Now, tx.Now, lastTick, detail}, values...)...)
	})
}

// Cluster returns what, outside a task, decides whether it can run.
func (tx *Tx) Cluster() (c *task.Cluster, err error) {
	c = &task.Cluster{Now: tx.Now}
	c.Leases, err = tx.Leases()
	if err != nil {
		return nil, err
	}
	if err := tx.readNodes(c); err != nil {
		return nil, err
	}
	holders, err := tx.silentHolders(c.Leases)
	if err != nil {
		return nil, err
	}
	leased := map[string]bool{}
	for _, lease := range c.Leases {
		if lease.Length > 0 && lease.ExpiresAt > tx.Now && !lease.RenewedAt().AheadOf(tx.Now) {
			leased[lease.Node] = true
		}
	}
	var newest task.Time
	for i := range c.Nodes {
		n := &c.Nodes[i]
		n.Live = !n.Stopped && (leased[n.Name] || tx.Now.Sub(n.SeenAt) < task.TickSilence)
		// A draining node ticks no more, and lives by its lease.
		n.Silent = n.MissedTicks(tx.Now) && (!n.Draining || !leased[n.Name])
		// A node that was seen since has started again, under the same name.
		if lease, holds := holders[n.Name]; holds && !n.Stopped && !lease.Silent(n.SeenAt) {
			n.Silent = true
		}
		newest = max(newest, n.SeenAt)
	}
	c.Nodes = slices.DeleteFunc(c.Nodes, func(n task.Node) bool {
		_, holds := holders[n.Name]
		return !n.Live && !holds && newest.Sub(n.SeenAt) > task.NodeMemory
	})
	c.FullGroups, err = tx.fullGroups()
	return c, err
}

// knownNodes returns every node that is not forgotten, however long it has been away.
func (tx *Tx) knownNodes() ([]task.Node, error) {
	var c task.Cluster
	err := tx.readNodes(&c)
	return c.Nodes, err
}

// readNodes leaves out what was noted while the clock was ahead. A node that
// is still there says so again at its next tick.
func (tx *Tx) readNodes(c *task.Cluster) error {
	var joined, seen, ticked task.Time
	var detail []byte
	const query = "SELECT joined_at, seen_at, last_tick, description FROM tickrun_nodes WHERE seen_at <= ? ORDER BY name"
	return tx.rows(query, []any{tx.Now.Add(task.ClockSlack)}, []any{&joined, &seen, &ticked, &detail}, func() error {
		node := task.Node{JoinedAt: joined, SeenAt: seen}
		if !ticked.AheadOf(tx.Now) {
			node.LastTick = ticked
		}
		c.LastTick = max(c.LastTick, node.LastTick)
		if decode(detail, &node) == nil {
			c.Nodes = append(c.Nodes, node)
		}
		return nil
	})
}

// silentHolders returns, by node, the latest silent lease that holds a run.
func (tx *Tx) silentHolders(leases map[int64]task.Lease) (map[string]task.Lease, error) {
	var silent []int64
	for id, lease := range leases {
		if lease.Silent(tx.Now) {
			silent = append(silent, id)
		}
	}
	if len(silent) == 0 {
		return nil, nil
	}
	held, err := column[int64](tx, "SELECT DISTINCT s.lease_id FROM tickrun_states s"+tx.using("tickrun_states_due")+
		"WHERE "+dueBy+" AND s.lease_id IN (?)", tx.Now, silent)
	holders := map[string]task.Lease{}
	for _, id := range held {
		if lease := leases[id]; lease.ExpiresAt > holders[lease.Node].ExpiresAt {
			holders[lease.Node] = lease
		}
	}
	return holders, err
}

// forgetNodes drops nodes that have been gone for a day, but never the last
// tick, and those last seen in the future, which would come to life then.
func (tx *Tx) forgetNodes() error {
	horizon := tx.clock().Now().Add(task.ClockSlack)
	var lastTick task.Time
	err := tx.scan("SELECT COALESCE(MAX(last_tick), 0) FROM tickrun_nodes WHERE last_tick <= ?",
		[]any{horizon}, &lastTick)
	if err != nil {
		return err
	}
	gone, err := column[string](tx, "SELECT name FROM tickrun_nodes WHERE seen_at < ? OR seen_at > ? LIMIT ?",
		lastTick.Add(-24*time.Hour), horizon, batchRows)
	if err != nil || len(gone) == 0 {
		return err
	}
	return tx.exec("DELETE FROM tickrun_nodes WHERE name IN (?)", gone)
}

// Unrunnable counts the tasks that are waiting to run some day and that none
// of the nodes can take. It leaves out Counts.Unreadable.
func (tx *Tx) Unrunnable(nodes []task.Node) (total int64, err error) {
	if len(nodes) == 0 {
		return 0, nil
	}
	// Targets matter only for the kinds of which a node has some, and would split the rest by host.
	named := []int64{-1}
	for _, kind := range task.Kinds() {
		if slices.ContainsFunc(nodes, func(n task.Node) bool { return n.Targets(kind) != nil }) {
			named = append(named, int64(kind))
		}
	}
	query := "SELECT " + unindexed("kind") + ", placement, timeout_ms, " +
		"CASE WHEN kind IN (?) THEN target ELSE 0 END, COUNT(*) FROM tickrun_states s " +
		"WHERE " + unindexed("due_at") + " < ? AND NOT (" + isPostponed + ") GROUP BY 1, 2, 3, 4"
	var needs task.Needs
	var timeout, count int64
	columns := []any{&needs.Kind, &needs.Placement, &timeout, &needs.Target, &count}
	err = tx.rows(query, []any{named, task.Never}, columns, func() error {
		needs.Timeout = time.Duration(timeout) * time.Millisecond
		for i := range nodes {
			if nodes[i].Accepts(needs) {
				return nil
			}
		}
		total += count
		return nil
	})
	return total, err
}
