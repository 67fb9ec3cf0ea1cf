package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// nodeMemory is how long a node that shows no sign of life, while others do,
// still counts as one that could run a task. Hosts that scale to zero need it.
const nodeMemory = 15 * time.Minute

// Announce records that a node has started or, with ticked, was ticked.
func (s *Store) Announce(ctx context.Context, node *task.Node, ticked bool) error {
	return s.transact(ctx, s.pools.write, autocommit, func(tx *Tx) error {
		detail, lastTick := encode(node), task.Time(0)
		set, values := " seen_at = ?, detail = ?", []any{tx.Now, detail}
		if ticked {
			lastTick, set, values = tx.Now, set+", last_tick = ?", append(values, tx.Now)
		}
		return tx.exec("INSERT INTO tickrun_nodes (name, seen_at, last_tick, detail) VALUES (?, ?, ?, ?) "+tx.traits.onConflict+set,
			append([]any{node.Name, tx.Now, lastTick, detail}, values...)...)
	})
}

// Cluster returns what, outside a task, decides whether it can run.
func (tx *Tx) Cluster() (*task.Cluster, error) {
	c := &task.Cluster{Now: tx.Now}
	var name string
	var seen, ticked, newest task.Time
	var detail []byte
	var leases int
	err := tx.rows(`SELECT n.name, n.seen_at, n.last_tick, n.detail, (SELECT COUNT(*) FROM tickrun_leases l WHERE l.node = n.name AND l.expires_at > ?)
		FROM tickrun_nodes n ORDER BY n.name`, []any{tx.Now}, []any{&name, &seen, &ticked, &detail, &leases}, func() error {
		node := task.Node{SeenAt: seen, LastTick: ticked, Live: leases > 0 || tx.Now.Sub(seen) < task.TickSilence}
		c.LastTick, newest = max(c.LastTick, ticked), max(newest, seen)
		if decode(detail, &node) == nil {
			c.Nodes = append(c.Nodes, node)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.Nodes = slices.DeleteFunc(c.Nodes, func(n task.Node) bool { return !n.Live && newest.Sub(n.SeenAt) > nodeMemory })
	c.FullGroups, err = tx.fullGroups()
	return c, err
}

// forgetNodes drops nodes that have been gone for a day, but never the last tick.
func (tx *Tx) forgetNodes() error {
	var lastTick task.Time
	if err := tx.scan("SELECT COALESCE(MAX(last_tick), 0) FROM tickrun_nodes", nil, &lastTick); err != nil {
		return err
	}
	gone, err := column[string](tx, "SELECT name FROM tickrun_nodes WHERE seen_at < ? LIMIT ?", lastTick.Add(-24*time.Hour), batchRows)
	if err != nil || len(gone) == 0 {
		return err
	}
	return tx.exec("DELETE FROM tickrun_nodes WHERE name IN (?)", gone)
}

// Unrunnable counts the tasks that are waiting to run some day and that none
// of the nodes can take.
func (tx *Tx) Unrunnable(nodes []task.Node) (total int64, err error) {
	placements := make([][]int64, len(nodes))
	// Only what is beyond the ablest node's reach needs a look.
	picky, best := "TRUE", -1
	for i, n := range nodes {
		beyond, rank := "placement > 0", 2
		if n.MaxTimeout != 0 {
			beyond, rank = fmt.Sprintf("%s OR timeout_ms > %d", beyond, n.MaxTimeout.Std().Milliseconds()), 1
		}
		if n.NoCommands {
			beyond, rank = fmt.Sprintf("%s OR kind + 0 = %d", beyond, task.KindCommand), 0
		}
		if placements[i] = n.Placements(); rank > best {
			picky, best = beyond, rank
		}
	}
	var needs task.Needs
	var timeout, count int64
	err = tx.rows("SELECT kind + 0, placement, timeout_ms, COUNT(*) FROM tickrun_states WHERE ("+picky+") AND due_at + 0 < ? GROUP BY 1, 2, 3",
		[]any{task.Never}, []any{&needs.Kind, &needs.Placement, &timeout, &count}, func() error {
			needs.Timeout = time.Duration(timeout) * time.Millisecond
			for i := range nodes {
				if nodes[i].Accepts(needs) && slices.Contains(placements[i], needs.Placement) {
					return nil
				}
			}
			total += count
			return nil
		})
	return total, err
}
