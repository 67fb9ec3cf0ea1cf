package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
var sortKeys = map[TaskOrder]string{ByName: "t.name", ByNextRun: "s.due_at", ByLastRun: "-s.last_run_at", ByExectime: "-s.exectime_us"}

// Tasks returns a page of tasks, and the cursor of the next page, if there is one.
func (tx *Tx) Tasks(f TaskFilter, order TaskOrder, after string, limit int) (page []*task.Task, next string, err error) {
	l := listing{tx: tx, order: cmp.Or(order, ByName), limit: limit + 1, from: cursor{Key: -int64(task.Never)}}
	if sortKeys[l.order] == "" {
		return nil, "", fmt.Errorf("unknown order %q", order)
	}
	if after != "" {
		if l.from, err = parseCursor(after); err != nil {
			return nil, "", err
		}
	}
	places, err := l.places(tx.criteria(&f))
	if err != nil {
		return nil, "", err
	}
	if len(places) > limit {
		places, next = places[:limit], places[limit-1].String()
	}
	ids := make([]int64, len(places))
	for i, place := range places {
		ids[i] = place.ID
	}
	page, err = tx.tasksByID(ids)
	return page, next, err
}

// listing is one page in the making.
type listing struct {
	tx    *Tx
	order TaskOrder
	from  cursor
	limit int
}

// places first tries the next few tasks in the order, which is enough if many
// pass the filter. If few do, it finds them all and sorts them.
func (l *listing) places(criteria []criterion) ([]cursor, error) {
	narrow := slices.ContainsFunc(criteria, finds)
	windows := []int{2 * l.limit, 10 * l.limit}
	if narrow {
		windows = []int{min(12*l.limit, 3000)}
	}
	for _, size := range windows {
		if window := l.window(size); window != nil {
			if places, err := l.firstAmong(window, criteria); err != nil || len(places) == l.limit {
				return places, err
			}
		}
	}
	if !narrow && l.order == ByName {
		return l.firstAmong(l.window(1<<30), criteria)
	}
	return l.firstAmong(nil, criteria)
}

// window selects the ids of the next tasks in the order, or is nil if the order
// has no index.
func (l *listing) window(size int) *candidates {
	after, args := l.after(sortKeys[l.order])
	switch l.order {
	case ByName:
		return &candidates{"SELECT t.id, t.name FROM tickrun_tasks t" + l.tx.using("tickrun_tasks_name") + "WHERE " + after + " ORDER BY t.name LIMIT ?", append(args, size), true}
	case ByNextRun:
		// The index of due tasks has a stretch for each kind.
		var stretches []string
		var all []any
		for _, kind := range task.Kinds() {
			stretches = append(stretches, "SELECT * FROM (SELECT s.id, s.due_at FROM tickrun_states s"+
				l.tx.using("tickrun_states_due")+"WHERE s.kind = ? AND "+after+" ORDER BY s.due_at, s.id LIMIT ?) stretch")
			all = slices.Concat(all, []any{int64(kind)}, args, []any{size})
		}
		query := "SELECT id FROM (" + strings.Join(stretches, " UNION ALL ") + ") stretches ORDER BY due_at, id LIMIT ?"
		return &candidates{query: query, args: append(all, size)}
	}
	return nil
}

// after is the condition that a task comes after the cursor.
func (l *listing) after(key string) (string, []any) {
	if l.order == ByName {
		return key + " > ?", []any{l.from.Name}
	}
	return key + " >= ? AND (" + key + " > ? OR s.id > ?)", []any{l.from.Key, l.from.Key, l.from.ID}
}

func (l *listing) firstAmong(among *candidates, criteria []criterion) ([]cursor, error) {
	q := l.tx.choose(among, criteria, l.order != ByName)
	key, fields := sortKeys[l.order], func(c *cursor) []any { return []any{&c.ID, &c.Key} }
	if l.order == ByName {
		key, fields = q.name, func(c *cursor) []any { return []any{&c.ID, &c.Name} }
	}
	if after, args := l.after(key); l.from.ID != 0 {
		q.and(after, args...)
	}
	// Disguised, or PostgreSQL would put all tasks in order first and filter afterwards.
	if l.order == ByName {
		key = "CONCAT(" + key + ")"
	} else {
		key += " + 0 * " + q.id
	}
	return collect(l.tx, fields, "SELECT "+q.id+", "+key+q.from+q.String()+" ORDER BY 2, 1 LIMIT ?", append(q.args, l.limit)...)
}
