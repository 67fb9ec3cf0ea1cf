package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickrun/tickrun/pkg/task"
)

// TaskFilter selects tasks that exist. Zero fields select all.
type TaskFilter struct {
	Search     string // part of the name, in any letter case
	Status     *task.Status
	Paused     *bool
	Overdue    bool
	Tag, Group string
}

// TaskOrder is the order of a list of tasks.
type TaskOrder string

// The orders.
const (
	ByName     TaskOrder = "name"
	ByNextRun  TaskOrder = "next_run" // running first, then soonest
	ByLastRun  TaskOrder = "last_run" // latest first
	ByExectime TaskOrder = "exectime" // slowest first
)

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// conditions filters tickrun_states s, joined to tickrun_tasks t if there is a Search.
func (tx *Tx) conditions(f *TaskFilter) *where {
	w := &where{}
	w.and("s.deleted = 0")
	if !isText(f.Search + f.Tag + f.Group) {
		w.and("FALSE")
		return w
	}
	if f.Search != "" {
		w.and("t.folded_name LIKE ? ESCAPE '!'", "%"+likeEscaper.Replace(strings.ToLower(f.Search))+"%")
	}
	switch {
	case f.Status == nil:
	case *f.Status == task.StatusRunning:
		w.and(dueBy+" AND "+isRunning, tx.runningBound())
	case *f.Status == task.StatusFailed:
		w.and("s.failing = 1 AND " + isFree)
	default:
		w.and("s.status = 0")
	}
	if f.Paused != nil && *f.Paused {
		w.and("s.paused_until > 0 AND s.paused_until > ?", tx.Now)
	} else if f.Paused != nil {
		w.and("s.paused_until + 0 <= ?", tx.Now)
	}
	if f.Overdue {
		w.and(isOverdue, tx.overdueArgs()...)
	}
	for _, link := range [][2]string{{linkTag, f.Tag}, {linkGroup, f.Group}} {
		if link[1] != "" {
			w.and("s.id IN (SELECT task_id FROM tickrun_links WHERE kind = ? AND value = ?)", link[0], link[1])
		}
	}
	return w
}

// A postponed task's due_at can lie a little ahead although it is overdue.
const isOverdue = dueBy + " AND s.overdue_at <= ?"

func (tx *Tx) overdueArgs() []any { return []any{tx.Now.Add(task.OverdueAfter), tx.Now} }

func tablesFor(names bool) string {
	if names {
		return " FROM tickrun_tasks t JOIN tickrun_states s ON s.id = t.id"
	}
	return " FROM tickrun_states s"
}

// MatchingIDs returns the id of every task that the filter selects, for Change.
func (tx *Tx) MatchingIDs(f TaskFilter) ([]int64, error) {
	w := tx.conditions(&f)
	return column[int64](tx, "SELECT s.id"+tablesFor(f.Search != "")+w.String(), w.args...)
}

// Tasks returns a page of tasks, and the cursor of the next page, if there is one.
func (tx *Tx) Tasks(f TaskFilter, order TaskOrder, after string, limit int) (page []*task.Task, next string, err error) {
	var from *cursor
	if after != "" {
		parsed, err := parseCursor(after)
		if err != nil {
			return nil, "", err
		}
		from = &parsed
	}
	var places []cursor
	switch order {
	case ByName, "":
		places, err = tx.placesByName(&f, from, limit+1)
	case ByNextRun:
		places, err = tx.placesByNextRun(&f, from, limit+1)
	case ByLastRun:
		places, err = tx.placesByKey(&f, "-s.last_run_at", "TRUE", from, limit+1)
	case ByExectime:
		places, err = tx.placesByKey(&f, "-s.exectime_us", "TRUE", from, limit+1)
	default:
		err = fmt.Errorf("unknown order %q", order)
	}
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

func (tx *Tx) placesByName(f *TaskFilter, from *cursor, limit int) ([]cursor, error) {
	w := tx.conditions(f)
	if from != nil {
		w.and("t.name > ?", from.Name)
	}
	return collect(tx, func(c *cursor) []any { return []any{&c.ID, &c.Name} },
		"SELECT t.id, t.name"+tablesFor(true)+w.String()+" ORDER BY t.name LIMIT ?", append(w.args, limit)...)
}

// placesByNextRun merges the two halves of the index of due tasks.
func (tx *Tx) placesByNextRun(f *TaskFilter, from *cursor, limit int) (places []cursor, err error) {
	for _, kind := range []task.Kind{task.KindCommand, task.KindHTTP} {
		half, err := tx.placesByKey(f, "s.due_at", fmt.Sprintf("s.kind = %d", kind), from, limit)
		if err != nil {
			return nil, err
		}
		places = append(places, half...)
	}
	slices.SortFunc(places, func(a, b cursor) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.ID, b.ID)) })
	return places[:min(limit, len(places))], nil
}

func (tx *Tx) placesByKey(f *TaskFilter, key, among string, from *cursor, limit int) ([]cursor, error) {
	w := tx.conditions(f)
	w.and(among)
	if from != nil {
		w.and(key+" >= ? AND ("+key+" > ? OR s.id > ?)", from.Key, from.Key, from.ID)
	}
	return collect(tx, func(c *cursor) []any { return []any{&c.ID, &c.Key} },
		"SELECT s.id, "+key+tablesFor(f.Search != "")+w.String()+" ORDER BY "+key+", s.id LIMIT ?", append(w.args, limit)...)
}

// Counts says how many tasks there are, and in what condition.
type Counts struct{ Tasks, Running, Failed, Overdue, Paused int64 }

// Counts reads indexes only as far as tasks are due or troubled.
func (tx *Tx) Counts() (c Counts, err error) {
	const count = "(SELECT COUNT(*) FROM tickrun_states s WHERE "
	err = tx.scan("SELECT (SELECT COALESCE(MAX(id), 0) FROM tickrun_states) - "+count+"s.deleted = 1), "+
		count+dueBy+" AND "+isRunning+" AND s.deleted + 0 = 0), "+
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
	ids, err := column[int64](tx, `SELECT s.id FROM tickrun_states s WHERE s.deleted + 0 = 0
		ORDER BY CASE WHEN s.failing = 1 OR s.overdue_at <= ? THEN 0 WHEN s.paused_until > ? THEN 1 ELSE 2 END, s.id LIMIT ?`, tx.Now, tx.Now, limit)
	if err != nil {
		return nil, err
	}
	return tx.tasksByID(ids)
}
