package store

import (
	"cmp"
	"fmt"

	"github.com/tickrun/tickrun/pkg/task"
)

// TaskOrder is the order of a list of tasks.
type TaskOrder string

// The orders.
const (
	ByName     TaskOrder = "name"
	ByNextRun  TaskOrder = "next_run" // running first, then soonest
	ByLastRun  TaskOrder = "last_run" // latest first
	ByExectime TaskOrder = "exectime" // slowest first
)

// sortKeys holds each order's key, which ascends. Ties go by id.
var sortKeys = map[TaskOrder]string{
	ByName:     "t.name",
	ByNextRun:  "CASE WHEN " + hasRuns + " THEN 0 ELSE s.due_at END",
	ByLastRun:  "-s.last_run_at",
	ByExectime: "-s.exectime_us",
}

// Tasks returns a page of tasks, and the cursor of the next page, if there is one.
func (tx *Tx) Tasks(
	f TaskFilter, order TaskOrder, after string, limit int,
) (page []*task.Task, next string, err error) {
	order = cmp.Or(order, ByName)
	if sortKeys[order] == "" {
		return nil, "", fmt.Errorf("unknown order %q", order)
	}
	var from cursor
	if after != "" {
		from, err = parseCursor(after)
		if err != nil {
			return nil, "", err
		}
	}
	found, err := tx.sortTasks(f, order, from, limit+1)
	if err != nil {
		return nil, "", err
	}
	if len(found) > limit {
		found, next = found[:limit], found[limit-1].String()
	}
	ids := make([]int64, len(found))
	for i, c := range found {
		ids[i] = c.ID
	}
	page, err = tx.tasksByID(ids)
	return page, next, err
}

// sortTasks returns the ids and sort keys of the first tasks after a cursor.
func (tx *Tx) sortTasks(f TaskFilter, order TaskOrder, from cursor, limit int) ([]cursor, error) {
	w := tx.matching(f)
	if order == ByName {
		w.and("t.name > ?", from.Name)
		query := "SELECT t.id, t.name" + tx.fromTasks(f, true) + w.String() + " ORDER BY t.name LIMIT ?"
		return collect(tx, func(c *cursor) []any { return []any{&c.ID, &c.Name} }, query, append(w.args, limit)...)
	}
	key := sortKeys[order]
	if from.ID != 0 {
		w.and("("+key+", s.id) > (?, ?)", from.Key, from.ID)
	}
	query := "SELECT s.id, " + key + tx.fromTasks(f, false) + w.String() + " ORDER BY 2, 1 LIMIT ?"
	return collect(tx, func(c *cursor) []any { return []any{&c.ID, &c.Key} }, query, append(w.args, limit)...)
}
