package store

import (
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

// candidates is a query for the id of some tasks, and if named, the name too.
type candidates struct {
	query string
	args  []any
	named bool
}

// criterion is one part of a filter. Each database's planner goes wrong on some
// mix of them, so the store says which one leads and only checks the others.
type criterion struct {
	// check is a condition on the candidate c and, unless stateless, on its
	// tickrun_states s. No tombstone passes a stateless one.
	check     string
	stateless bool
	// finder selects the tasks that pass. It is nil if most do.
	finder *candidates
	args   []any
}

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// A postponed task's due_at can lie a little ahead although it is overdue.
var isOverdue = dueBy + " AND s.overdue_at <= ?"

func (tx *Tx) overdueArgs() []any { return []any{tx.Now.Add(task.OverdueAfter), tx.Now} }

// criteria lists the filter's parts, those likely to pass the fewest tasks first.
func (tx *Tx) criteria(f *TaskFilter) (all []criterion) {
	if !isText(f.Search) || !isText(f.Tag) || !isText(f.Group) {
		return []criterion{{check: "FALSE"}}
	}
	indexed := func(index, check string, args ...any) {
		finder := &candidates{query: "SELECT s.id FROM tickrun_states s" + tx.using(index) + "WHERE " + check, args: args}
		all = append(all, criterion{check: check, finder: finder, args: args})
	}
	elsewhere := func(id, name, source string, args ...any) {
		finder := &candidates{query: "SELECT " + id + " AS id" + name + " FROM " + source, args: args, named: name != ""}
		all = append(all, criterion{check: "EXISTS (SELECT 1 FROM " + source + " AND " + id + " = c.id)", stateless: true, finder: finder, args: args})
	}
	switch {
	case f.Status == nil:
	case *f.Status == task.StatusRunning:
		indexed("tickrun_states_due", dueBy+" AND "+isRunning, tx.runningBound())
	case *f.Status == task.StatusFailed:
		indexed("tickrun_states_failing", "s.failing = 1") // also while it runs again
	default:
		all = append(all, criterion{check: "s.status = 0"})
	}
	if f.Overdue {
		indexed("tickrun_states_due", isOverdue, tx.overdueArgs()...)
	}
	if f.Paused != nil && *f.Paused {
		indexed("tickrun_states_paused", "s.paused_until > 0 AND s.paused_until > ?", tx.Now)
	} else if f.Paused != nil {
		all = append(all, criterion{check: "s.paused_until + 0 <= ?", args: []any{tx.Now}})
	}
	for _, link := range [][2]string{{linkGroup, f.Group}, {linkTag, f.Tag}} {
		if link[1] != "" {
			elsewhere("l.task_id", "", "tickrun_links l WHERE l.kind = ? AND l.value = ?", link[0], link[1])
		}
	}
	if f.Search != "" {
		elsewhere("f.id", ", f.name", "tickrun_tasks f"+tx.using("tickrun_tasks_search")+"WHERE f.folded_name LIKE ? ESCAPE '!'",
			"%"+likeEscaper.Replace(strings.ToLower(f.Search))+"%")
	}
	return all
}

// selection is the FROM and WHERE of a query for tasks, and how it gets each
// one's id and name.
type selection struct {
	from, id, name string
	where
}

// choose selects the tasks that exist and pass the criteria, among the
// candidates. Without candidates, the first criterion that can finds its own.
// It joins tickrun_states s if asked to, or if a criterion needs it.
func (tx *Tx) choose(among *candidates, criteria []criterion, states bool) *selection {
	states = states || len(criteria) == 0 || slices.ContainsFunc(criteria, func(c criterion) bool { return !c.stateless })
	if i := slices.IndexFunc(criteria, finds); among == nil && i >= 0 {
		among, criteria = criteria[i].finder, slices.Concat(criteria[:i], criteria[i+1:])
	}
	q := &selection{from: " FROM tickrun_states s", id: "s.id"}
	if among != nil {
		q.from, q.id, q.args = " FROM ("+among.query+") c", "c.id", slices.Clone(among.args)
		if states {
			q.from += " " + tx.traits.joinInOrder + " tickrun_states s" + tx.byPrimaryKey()
			q.and("s.id = c.id")
		}
	}
	if q.name = "c.name"; among == nil || !among.named {
		q.name = "(SELECT t.name FROM tickrun_tasks t" + tx.using("tickrun_tasks_search") + "WHERE t.id = " + q.id + ")"
	}
	if states {
		q.and(exists)
	}
	for _, c := range criteria {
		q.and("("+c.check+") IS TRUE", c.args...) // so that no index seems to serve it
	}
	return q
}

func finds(c criterion) bool { return c.finder != nil }

// MatchingIDs returns the id of every task that the filter selects, for Change.
func (tx *Tx) MatchingIDs(f TaskFilter) ([]int64, error) {
	q := tx.choose(nil, tx.criteria(&f), false)
	return column[int64](tx, "SELECT "+q.id+q.from+q.String(), q.args...)
}
