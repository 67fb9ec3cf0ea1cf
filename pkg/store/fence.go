package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// An upgrade begins when older nodes have no run left. So that this moment comes
// under load, a fence holds back their claims, while they still renew and record.
const (
	// longRun is the longest run for which all other tasks are kept waiting.
	longRun = time.Minute
	// fenceTime is how long a fence outlasts a migrator that is killed.
	fenceTime = 15 * time.Second
	// liftTime is how long a migrator that gives up tries to lift the fence.
	liftTime = 10 * time.Second
	// Version 1 knows no fence, but its claims need a column that its renewals
	// and records do not. Renaming that also waits for claims that are under way.
	openColumn, fencedColumn = "placement", "placement_fenced"
)

// awaitedRun is a run that an older node may still be executing.
type awaitedRun struct {
	name   string
	length time.Duration // its age, or its task's last exectime if that is longer
}

// awaitRuns gives goOn once nodes of this version have no run, and can start none.
func (m *migrator) awaitRuns(tx *Tx, version int) (turn, error) {
	runs, err := tx.awaitedRuns(version)
	if err != nil {
		return lookAgain, err
	}
	if len(runs) > 0 && runs[0].length > longRun {
		m.report(runs, "older nodes keep working meanwhile; to upgrade sooner, cancel these runs or stop those nodes")
		return lookLater, tx.setFence(version, false)
	}
	m.fenced = true
	if err := tx.setFence(version, true); err != nil {
		return lookAgain, err
	}
	if len(runs) == 0 {
		// A claim that began before the fence went up may yet commit.
		if err := m.store.dialect.awaitTransactions(tx); err != nil {
			return lookAgain, err
		}
		runs, err = tx.awaitedRuns(version)
		if err != nil || len(runs) == 0 {
			return goOn, err
		}
	}
	m.report(runs, "no other run starts meanwhile")
	return lookAgain, nil
}

func (m *migrator) report(runs []awaitedRun, meanwhile string) {
	const named = 5
	var names []string
	for _, run := range runs[:min(len(runs), named)] {
		names = append(names, run.name)
	}
	list := strings.Join(names, ", ")
	if len(runs) > named {
		list += fmt.Sprintf(" and %d more", len(runs)-named)
	}
	activity := fmt.Sprintf("the schema upgrade waits for the runs of older nodes to end (%d left)", len(runs))
	m.store.report(activity+"; "+meanwhile, fmt.Errorf("still running: %s", list))
}

// awaitedRuns returns the longest first. It leaves out those that a sweep may
// take. It cannot load tasks as usual, since the tables are of an older version.
func (tx *Tx) awaitedRuns(version int) (runs []awaitedRun, err error) {
	length, taskID := "l.length_ms", "CASE s.owner_id WHEN 0 THEN s.id ELSE s.owner_id END"
	if version == 1 {
		length, taskID = "0", "s.id"
	}
	query := "SELECT t.name, t.spec, s.state, l.node, l.expires_at, " + length + ` FROM tickrun_states s
		JOIN tickrun_leases l ON l.id = s.lease_id JOIN tickrun_tasks t ON t.id = ` + taskID + " WHERE " + isRunning
	var name string
	var spec, state []byte
	var lease task.Lease
	var lengthMillis int64
	err = tx.rows(query, nil, []any{&name, &spec, &state, &lease.Node, &lease.ExpiresAt, &lengthMillis}, func() error {
		var t task.Task
		run := awaitedRun{name: fmt.Sprintf("%s on %s", name, lease.Node)}
		end := lease.ExpiresAt
		if decode(state, &t.State) == nil && t.State.Current != nil {
			_ = decode(spec, &t.Spec) // a deleted task has none, and its run holds its grace
			lease.Length = time.Duration(lengthMillis) * time.Millisecond
			end = t.GraceEnd(lease)
			run.name = fmt.Sprintf("%s #%d on %s", name, t.State.Number, lease.Node)
			last := time.Duration(t.State.ExectimeMicros) * time.Microsecond
			run.length = max(tx.Now.Sub(t.State.Current.StartedAt), last)
		}
		if end > tx.Now {
			runs = append(runs, run)
		}
		return nil
	})
	slices.SortFunc(runs, func(a, b awaitedRun) int {
		return cmp.Or(cmp.Compare(b.length, a.length), cmp.Compare(a.name, b.name))
	})
	return runs, err
}

// setFence raises or lifts the fence for nodes of this version.
func (tx *Tx) setFence(version int, up bool) error {
	if version > 1 {
		var until task.Time
		if up {
			until = tx.Now.Add(fenceTime)
		}
		return tx.setSetting(settingFence, until)
	}
	from, to := openColumn, fencedColumn
	if !up {
		from, to = to, from
	}
	tables, err := tx.tables()
	if err != nil || !slices.ContainsFunc(tables["tickrun_states"], func(c tableColumn) bool { return c.name == from }) {
		return err
	}
	return tx.exec(fmt.Sprintf("ALTER TABLE tickrun_states RENAME COLUMN %s TO %s", from, to))
}

// giveUp lets older nodes work again, unless the upgrade has begun.
func (m *migrator) giveUp(ctx context.Context) error {
	if !m.fenced {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), liftTime)
	defer cancel()
	err := m.repeat(ctx, func(tx *Tx, found schema) (turn, error) {
		if found.next != nil || found.version >= m.target {
			return finished, nil
		}
		return finished, tx.setFence(found.version, false)
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStillFenced, err)
	}
	return nil
}
