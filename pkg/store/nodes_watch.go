package store

import (
	"context"
	"slices"

	"github.com/tickrun/tickrun/pkg/task"
)

// leastPatience lets a node time out on a dead connection and make a new one.
const leastPatience = 2 * serverConnect

// watchStep is a node whose Watch should change.
type watchStep struct {
	node *task.Node
	next task.NodeWatch
}

// WatchNodes has the named node look for others that are down or back, and reports
// whether it put news of one in the outbox. While nothing changes it writes nothing.
//
// Every node is quiet while the database is away. So a quiet one is first only
// suspected, which takes a write, and is down if it stays quiet after that.
func (s *Store) WatchNodes(ctx context.Context, name string) (told bool, err error) {
	watcher := task.Watcher{Name: name, Patience: max(s.lease/2, leastPatience)}
	var steps []watchStep
	err = s.transact(ctx, s.pools.read, peeking, func(tx *Tx) (err error) {
		watcher.AfterOutage = s.failed.Swap(false) || watcher.AfterOutage
		steps, err = tx.watchSteps(watcher)
		return err
	})
	if err != nil || len(steps) == 0 {
		return false, err
	}
	err = s.Update(ctx, func(tx *Tx) (err error) {
		told, err = tx.takeWatchSteps(steps)
		return err
	})
	return told && err == nil, err
}

func (tx *Tx) watchSteps(watcher task.Watcher) (steps []watchStep, err error) {
	nodes, err := tx.Nodes()
	if err != nil {
		return nil, err
	}
	var demands []demand
	for i := range nodes {
		node := &nodes[i]
		next := watcher.Next(node, tx.Now)
		if next == node.Watch {
			continue
		}
		if next.Verdict == task.NodeDown && node.State() == task.NodeAway {
			// This reads every task's row, so the verdict is stored either way.
			if demands == nil {
				if demands, err = tx.demands(nodes, " WHERE s.deleted = 0"); err != nil {
					return nil, err
				}
			}
			if !slices.ContainsFunc(demands, func(d demand) bool { return isTied(d.needs, node, nodes) }) {
				next.Verdict = task.NodeUnneeded
			}
		}
		steps = append(steps, watchStep{node, next})
	}
	return steps, nil
}

// isTied reports whether the node meets the needs, and none that is up does.
func isTied(needs task.Needs, node *task.Node, nodes []task.Node) bool {
	standsIn := func(other task.Node) bool { return other.IsUp() && other.Accepts(needs) }
	return node.Accepts(needs) && !slices.ContainsFunc(nodes, standsIn)
}

// takeWatchSteps guards each step on what it was decided from, so of several watchers one takes it.
func (tx *Tx) takeWatchSteps(steps []watchStep) (told bool, err error) {
	channels, err := tx.recipients()
	if err != nil {
		return false, err
	}
	var rows [][]any
	for _, step := range steps {
		node, next := step.node, step.next
		taken, err := tx.execCount(`UPDATE tickrun_nodes SET suspected_at = ?, verdict = ?
			WHERE name = ? AND seen_at = ? AND suspected_at = ? AND verdict = ?`,
			next.SuspectedAt, int64(next.Verdict), node.Name, node.SeenAt, node.Watch.SuspectedAt, int64(node.Watch.Verdict))
		if err != nil {
			return false, err
		}
		event, isNews := node.News(tx.Now, next)
		if taken == 0 || !isNews {
			continue
		}
		rows = append(rows, tx.nodeRows(node, event, channels)...)
	}
	return len(rows) > 0, tx.insert("tickrun_outbox", outboxColumns, rows)
}
