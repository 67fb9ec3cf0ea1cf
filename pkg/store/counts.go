package store

import (
	"slices"

	"github.com/tickrun/tickrun/pkg/task"
)

// Counts says how many tasks there are, and in what condition.
type Counts struct{ Tasks, Running, Failed, Overdue, Paused int64 }

// Counts reads indexes only as far as tasks are due or troubled.
func (tx *Tx) Counts() (c Counts, err error) {
	const count = "(SELECT COUNT(*) FROM tickrun_states s WHERE "
	err = tx.scan("SELECT (SELECT COALESCE(MAX(id), 0) FROM tickrun_states) - "+count+"s.deleted = 1), "+
		count+dueBy+" AND "+isRunning+" AND "+exists+"), "+
		count+"s.failing = 1 AND "+isFree+"), "+
		count+isOverdue+"), "+
		count+"s.paused_until > 0 AND s.paused_until > ?)",
		slices.Concat([]any{tx.runningBound()}, tx.overdueArgs(), []any{tx.Now}),
		&c.Tasks, &c.Running, &c.Failed, &c.Overdue, &c.Paused)
	return c, err
}

// TroubledFirst returns up to limit tasks: the failing and overdue, then the
// paused, then the oldest.
func (tx *Tx) TroubledFirst(limit int) ([]*task.Task, error) {
	ids, err := column[int64](tx, `SELECT s.id FROM tickrun_states s WHERE `+exists+`
		ORDER BY CASE WHEN s.failing = 1 OR s.overdue_at <= ? THEN 0 WHEN s.paused_until > ? THEN 1 ELSE 2 END, s.id LIMIT ?`, tx.Now, tx.Now, limit)
	if err != nil {
		return nil, err
	}
	return tx.tasksByID(ids)
}
