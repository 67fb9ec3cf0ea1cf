package store

import (
	"strings"

	"github.com/tickrun/tickrun/pkg/task"
)

// TaskFilter selects tasks that exist. Zero fields select all.
type TaskFilter struct {
	Search     string // part of the name, in any letter case
	Status     *task.Status
	Paused     *bool
	Overdue    bool
	Upcoming   bool // not running, and due at some time to come
	Tag, Group string
}

// A postponed task's due_at can lie a little ahead although it is overdue.
var isOverdue = dueBy + " AND s.overdue_at <= ?"

func (tx *Tx) overdueArgs() []any { return []any{tx.Now.Add(task.OverdueAfter), tx.Now} }

// anyRow is the condition that a task's own row, or one of its parts, meets another.
// Without the table in between, MariaDB would ask that of every task.
func anyRow(condition string) string {
	return "s.id IN (SELECT id FROM (SELECT DISTINCT " + taskOfRow + " AS id FROM tickrun_states s WHERE " +
		condition + ") met)"
}

const hasLink = "s.id IN (SELECT task_id FROM tickrun_links WHERE kind = ? AND value = ?)"

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// fromTasks is a FROM clause with tickrun_states s, and with tickrun_tasks t if the
// filter or the caller needs names.
func (tx *Tx) fromTasks(f TaskFilter, names bool) string {
	switch {
	case f.Search != "":
		return " FROM tickrun_tasks t " + tx.traits.searchJoin + " tickrun_states s ON s.id = t.id"
	case names:
		return " FROM tickrun_tasks t JOIN tickrun_states s ON s.id = t.id"
	}
	return " FROM tickrun_states s"
}

// matching gives the conditions that select the filter's tasks, to follow fromTasks.
func (tx *Tx) matching(f TaskFilter) *where {
	w := &where{}
	if !isText(f.Search) || !isName(f.Tag) || !isName(f.Group) {
		w.and("FALSE")
		return w
	}
	w.and(exists)
	w.and(tx.inScope("s.project"))
	switch {
	case f.Status == nil:
	case *f.Status == task.StatusRunning:
		w.and(anyRow(dueBy+" AND "+isRunning), tx.runningBound())
	case *f.Status == task.StatusFailed:
		w.and("s.failing = 1") // also while it runs again
	default:
		w.and(isIdle)
	}
	if f.Overdue {
		w.and(anyRow(isOverdue), tx.overdueArgs()...)
	}
	if f.Upcoming {
		w.and("NOT "+hasRuns+" AND "+unindexed("s.due_at")+" > ? AND s.overdue_at > ?", tx.Now, tx.Now)
	}
	switch {
	case f.Paused == nil:
	case *f.Paused:
		w.and(anyRow(isPaused), tx.Now)
	default:
		w.and(unindexed("s.paused_until")+" <= ?", tx.Now)
	}
	if f.Group != "" {
		w.and(hasLink, linkGroup, tx.key(f.Group))
	}
	if f.Tag != "" {
		w.and(hasLink, linkTag, tx.key(f.Tag))
	}
	if f.Search != "" {
		w.and(tx.keyInScope("t.name")) // which the index of searches can tell
		w.and("t.folded_name LIKE ? ESCAPE '!'", "%"+likeEscaper.Replace(strings.ToLower(f.Search))+"%")
	}
	return w
}

// isPaused repeats the condition of its partial index.
const isPaused = "s.paused_until > 0 AND s.paused_until > ?"

// MatchingIDs returns the id of every task that the filter selects, for Change.
func (tx *Tx) MatchingIDs(f TaskFilter) ([]int64, error) {
	w := tx.matching(f)
	return column[int64](tx, "SELECT s.id"+tx.fromTasks(f, false)+w.String(), w.args...)
}
