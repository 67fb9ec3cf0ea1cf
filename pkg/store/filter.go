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
	Tag, Group string
}

// A postponed task's due_at can lie a little ahead although it is overdue.
var isOverdue = dueBy + " AND s.overdue_at <= ?"

func (tx *Tx) overdueArgs() []any { return []any{tx.Now.Add(task.OverdueAfter), tx.Now} }

// anyRow is the condition that a task's own row, or one of its parts, meets another.
func anyRow(condition string) string {
	return "s.id IN (SELECT " + taskOfRow + " FROM tickrun_states s WHERE " + condition + ")"
}

const (
	hasLink  = "s.id IN (SELECT task_id FROM tickrun_links WHERE kind = ? AND value = ?)"
	nameLike = "s.id IN (SELECT id FROM tickrun_tasks WHERE folded_name LIKE ? ESCAPE '!')"
)

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// matching gives the conditions on tickrun_states s that select the filter's tasks.
func (tx *Tx) matching(f TaskFilter) *where {
	w := &where{}
	if !isText(f.Search) || !isText(f.Tag) || !isText(f.Group) {
		w.and("FALSE")
		return w
	}
	w.and(exists)
	switch {
	case f.Status == nil:
	case *f.Status == task.StatusRunning:
		w.and(anyRow(dueBy+" AND "+isRunning), tx.runningBound())
	case *f.Status == task.StatusFailed:
		w.and("s.failing = 1") // also while it runs again
	default:
		w.and("s.status = 0")
	}
	if f.Overdue {
		w.and(anyRow(isOverdue), tx.overdueArgs()...)
	}
	switch {
	case f.Paused == nil:
	case *f.Paused:
		w.and(anyRow(isPaused), tx.Now)
	default:
		w.and("s.paused_until <= ?", tx.Now)
	}
	if f.Group != "" {
		w.and(hasLink, linkGroup, f.Group)
	}
	if f.Tag != "" {
		w.and(hasLink, linkTag, f.Tag)
	}
	if f.Search != "" {
		w.and(nameLike, "%"+likeEscaper.Replace(strings.ToLower(f.Search))+"%")
	}
	return w
}

// isPaused repeats the condition of its partial index.
const isPaused = "s.paused_until > 0 AND s.paused_until > ?"

// MatchingIDs returns the id of every task that the filter selects, for Change.
func (tx *Tx) MatchingIDs(f TaskFilter) ([]int64, error) {
	w := tx.matching(f)
	return column[int64](tx, "SELECT s.id FROM tickrun_states s"+w.String(), w.args...)
}
