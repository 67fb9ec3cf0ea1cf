package store

import (
	"context"
	"slices"

	"github.com/tickrun/tickrun/pkg/task"
)

// Announce records that a node has started or, with ticked, was ticked.
func (s *Store) Announce(ctx context.Context, node *task.Node, ticked bool) error {
	return s.transact(ctx, s.pools.write, autocommit, func(tx *Tx) error {
		detail, lastTick := encode(node), task.Time(0)
		set, values := " seen_at = ?, description = ?", []any{tx.Now, detail}
		if ticked {
			lastTick = tx.Now
			set += ", last_tick = ?"
			values = append(values, tx.Now)
		}
		const insert = "INSERT INTO tickrun_nodes (name, joined_at, seen_at, last_tick, description) " +
			"VALUES (?, ?, ?, ?, ?) "
		return tx.exec(insert+tx.traits.onConflict+set,
			append([]any{node.Name, tx.Now, tx.Now, lastTick, detail}, values...)...)
	})
}

// Cluster returns what, outside a task, decides whether it can run.
func (tx *Tx) Cluster() (*task.Cluster, error) {
	c, holders, err := tx.judgeNodes()
	if err != nil {
		return nil, err
	}
	var newest task.Time
	for i := range c.Nodes {
		newest = max(newest, c.Nodes[i].SeenAt)
	}
	c.Nodes = slices.DeleteFunc(c.Nodes, func(n task.Node) bool {
		_, holds := holders[n.Name]
		// A drained node may well be kept from ticks on purpose.
		resting := n.Drained && n.State() == task.NodeAway
		return !n.Live && !holds && !resting && newest.Sub(n.SeenAt) > task.NodeMemory
	})
	c.FullGroups, err = tx.fullGroups()
	return c, err
}

// Nodes returns every node that is not forgotten, by name, and how each is doing.
func (tx *Tx) Nodes() ([]task.Node, error) {
	c, _, err := tx.judgeNodes()
	if err != nil {
		return nil, err
	}
	return c.Nodes, nil
}

// judgeNodes reads the nodes and the leases, and decides who is live and who is silent.
func (tx *Tx) judgeNodes() (c *task.Cluster, holders map[string]task.Lease, err error) {
	c = &task.Cluster{Now: tx.Now}
	if c.Leases, err = tx.Leases(); err != nil {
		return nil, nil, err
	}
	if err := tx.readNodes(c); err != nil {
		return nil, nil, err
	}
	if holders, err = tx.silentHolders(c.Leases); err != nil {
		return nil, nil, err
	}
	leased := map[string]bool{}
	for _, lease := range c.Leases {
		if lease.Length > 0 && lease.ExpiresAt > tx.Now && !lease.RenewedAt().AheadOf(tx.Now) {
			leased[lease.Node] = true
		}
	}
	for i := range c.Nodes {
		n := &c.Nodes[i]
		n.Live = !n.Stopped && (leased[n.Name] || tx.Now.Sub(n.SeenAt) < task.TickSilence)
		n.Lost = n.Lost && !n.Stopped && !leased[n.Name]
		// A draining node ticks no more, and lives by its lease.
		n.Silent = n.MissedTicks(tx.Now) && (!n.Draining || !leased[n.Name])
		// A node that was seen since has started again, under the same name.
		if lease, holds := holders[n.Name]; holds && !n.Stopped && !lease.Silent(n.SeenAt) {
			n.Silent = true
		}
	}
	return c, holders, nil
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
	var joined, seen, ticked, drained, lost task.Time
	var watch task.NodeWatch
	var detail []byte
	const query = `SELECT joined_at, seen_at, last_tick, drained_at, lost_at, suspected_at, verdict, description
		FROM tickrun_nodes WHERE seen_at <= ? ORDER BY name`
	columns := []any{&joined, &seen, &ticked, &drained, &lost, &watch.SuspectedAt, &watch.Verdict, &detail}
	return tx.rows(query, []any{tx.Now.Add(task.ClockSlack)}, columns, func() error {
		node := task.Node{JoinedAt: joined, SeenAt: seen, Drained: drained != 0, Watch: watch}
		node.Lost = lost > seen && !lost.AheadOf(tx.Now)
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

// noteLost remembers that a lease's runs were swept, unless its node has started again.
func (tx *Tx) noteLost(lease task.Lease) error {
	return tx.exec("UPDATE tickrun_nodes SET lost_at = ? WHERE name = ? AND seen_at < ?",
		tx.Now, lease.Node, lease.SilentAt())
}
