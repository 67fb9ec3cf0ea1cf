package store

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tickrun/tickrun/pkg/task"
)

// stateColumns are ordered so that each kind of write sets a prefix of them.
// A claim sets the fewest, none of them in the index of due tasks. That saves 4%
// of a burst's processor time on SQLite.
var stateColumns = []string{
	"state", "status", "number", "lease_id", "stop_at", "paused_until", "overdue_at",
	"due_at", "overdue_told", "failing", "last_failure", "last_run_at", "exectime_us",
	"version", "deleted", "kind", "placement", "timeout_ms", "group_name", "target", "owner_id", "project",
	"slow_at",
}

const claimWidth, stateWidth, fullWidth = 7, 13, 23

// stateRow gives stateKeys, then the first width of stateColumns.
func stateRow(t *task.Task, width int) []any {
	s := &t.State
	var lease int64
	if s.Current != nil {
		lease = s.Current.Lease
	}
	stopAt := t.EndAt()
	row := append(make([]any, 0, len(stateKeys)+width), t.ID, t.Stored.Revision,
		withUnknown(encode(s), t.Stored.Unknown),
		statusColumn(t), s.Number, lease, int64(stopAt), int64(t.PausedUntil()), int64(t.OverdueAt()))
	if width >= stateWidth {
		row = append(row, int64(min(t.DueAt(), t.ParentsDueAt())), flag(s.OverdueTold),
			flag(s.ConsecutiveFailures > 0 && !t.Deleted && !t.IsPart()),
			s.LastFailure, int64(s.LastRunAt), s.ExectimeMicros)
	}
	if width >= fullWidth {
		needs := t.Needs()
		row = append(row, t.Version, flag(t.Deleted), int64(needs.Kind), needs.Placement, needs.Timeout.Milliseconds(),
			t.Group(), needs.Target, t.OwnerID, string(t.Project))
		row = append(row, int64(t.SlowAt()))
	}
	return row
}

func statusColumn(t *task.Task) int64 {
	const partsRunning, waitsForParents = 3, 4 // see hasRuns and isFree
	if t.State.PartsRunning > 0 {
		return partsRunning
	}
	if t.ParentsDueAt() != task.Never {
		return waitsForParents
	}
	return int64(t.Status())
}

// Change locks the tasks with these ids, passes each to change, and saves
// those for which it reports true, together with their effects. Some may be
// tombstones (Deleted).
func (tx *Tx) Change(ids []int64, change func(*task.Task) (changed bool, err error)) error {
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), batchRows) {
		tasks, err := tx.lockTasks(batch, tx.traits.forUpdate)
		if err != nil {
			return err
		}
		var changed []*task.Task
		above := tx.ancestry(nil)
		for _, t := range tasks {
			t.Ancestry = above
			ok, err := change(t)
			if err := cmp.Or(above.err, err); err != nil {
				return err
			}
			if ok {
				// No holder would carry out a cancel of an open run.
				for row := range t.Rows() {
					row.Expire(tx.Now)
				}
				changed = append(changed, t)
			}
		}
		if err := tx.save(changed, anyStatus); err != nil {
			return err
		}
	}
	return nil
}

// ChangeTask is Change for one task by name, which is saved unless change
// fails. It returns the task as saved.
func (tx *Tx) ChangeTask(name string, change func(*task.Task) error) (saved *task.Task, err error) {
	id, err := tx.taskID(name)
	if err != nil {
		return nil, err
	}
	err = tx.Change([]int64{id}, func(t *task.Task) (bool, error) {
		saved = t
		return true, change(t)
	})
	if err == nil && saved == nil {
		return nil, fmt.Errorf("task %q: %w", name, ErrNotFound) // a tombstone that was just pruned
	}
	return saved, err
}

const anyStatus = "TRUE"

// save writes locked or new tasks and their effects. Each row must still pass
// the guard and have the revision that was read, or the transaction starts over.
func (tx *Tx) save(tasks []*task.Task, guard string) error {
	others := relatives(tasks)
	if err := tx.writeStates(others, anyStatus); err != nil {
		return err
	}
	if err := tx.writeStates(tasks, guard); err != nil {
		return err
	}
	return tx.writeEffects(append(slices.Clip(tasks), others...))
}

// newRevision is random, since a count would repeat after the database has lost
// commits, and let a stale copy of a task pass for the stored one.
func newRevision() int64 { return rand.Int64() }

func (tx *Tx) writeStates(tasks []*task.Task, guard string) error {
	var created, defined []*task.Task
	var removed []int64
	rows := map[int][][]any{}
	for _, t := range tasks {
		t.ResolveIncidents(tx.Now)
		width := stateWidth
		switch {
		case t.Removed:
			removed = append(removed, t.ID)
			continue
		case t.Stored.Version == 0:
			created = append(created, t)
			continue
		case t.Stored.Version != t.Version:
			defined, width = append(defined, t), fullWidth
		case t.Spec.SlowAfter > 0:
			width = fullWidth // so only these tasks pay for slow_at
		case t.State.Current != nil:
			width = claimWidth
		}
		rows[width] = append(rows[width], stateRow(t, width))
	}
	revision := newRevision()
	for width, rows := range rows {
		for batch := range batches(rows) {
			alike, columns := factorOut(stateColumns[:width], batch)
			if err := tx.store.dialect.update(tx, guard, revision, alike, columns, batch); err != nil {
				return err
			}
		}
	}
	if err := tx.removeIDs("tickrun_states", removed); err != nil {
		return err
	}
	if err := tx.writeSpecs(created, defined); err != nil {
		return err
	}
	for _, t := range tasks {
		if t.Stored.Version != 0 {
			t.Stored.Revision = revision
		}
		t.Stored.Version = t.Version
	}
	return nil
}

// factorOut takes the numbers that all rows share out of them, as in a burst
// most are. It returns those as assignments, and the columns that are left.
// That saves 5% of a burst on PostgreSQL.
func factorOut(columns []string, rows [][]any) (alike string, left []string) {
	for i, name := range columns {
		from, to := len(stateKeys)+i, len(stateKeys)+len(left)
		number, isNumber := rows[0][from].(int64)
		if isNumber && !slices.ContainsFunc(rows, func(row []any) bool { return row[from].(int64) != number }) {
			alike += fmt.Sprintf("%s = %d, ", name, number)
			continue
		}
		for _, row := range rows {
			row[to] = row[from]
		}
		left = append(left, name)
	}
	for i := range rows {
		rows[i] = rows[i][:len(stateKeys)+len(left)]
	}
	return alike, left
}

func (tx *Tx) writeEffects(tasks []*task.Task) error {
	for _, t := range tasks {
		totals := tx.totalsOf(t.Project)
		totals.count(&t.Effects)
		totals.stamp(tx.Now, t)
		if t.FollowsOn(tx.Now) {
			tx.followOn = append(tx.followOn, t.ID)
		}
	}
	for _, write := range []func([]*task.Task) error{tx.writeRuns, tx.freeSeats, tx.writeEvents, tx.tellChildren} {
		if err := write(tasks); err != nil {
			return err
		}
	}
	return nil
}
