package store

import (
	"math"
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// Unrunnable counts the tasks that are waiting to run some day and that none
// of the nodes can take. It leaves out Counts.Unreadable.
func (tx *Tx) Unrunnable(nodes []task.Node) (total int64, err error) {
	if len(nodes) == 0 {
		return 0, nil
	}
	kinds, err := tx.kindsInQuestion(nodes)
	if err != nil {
		return 0, err
	}
	waiting := " AND NOT (" + isPostponed + ") AND " + tx.inScope("s.project")
	placed, err := tx.demands(nodes, tx.using("tickrun_states_placed")+
		"WHERE s.placement > 0 AND "+unindexed("s.due_at")+" < ?"+waiting, task.Never)
	if err != nil {
		return 0, err
	}
	others, err := tx.demands(nodes, tx.using("tickrun_states_due")+
		"WHERE s.kind IN (?) AND s.due_at < ? AND "+unindexed("s.placement")+" = 0"+waiting, kinds, task.Never)
	for _, d := range append(placed, others...) {
		// A part waits for a drained node by design, and its task has a row of its own.
		takes := func(n task.Node) bool { return n.Accepts(d.needs) && (!n.Drained || d.parts) }
		if !slices.ContainsFunc(nodes, takes) {
			total += d.rows
		}
	}
	return total, err
}

// kindsInQuestion lists the kinds of which a task may lack a node although it asks
// for no label. Mostly they are those that no task has, so few rows need reading.
func (tx *Tx) kindsInQuestion(nodes []task.Node) ([]int64, error) {
	projects := []task.Project{tx.Project()}
	if !tx.Scoped() {
		var err error
		if projects, err = column[task.Project](tx, "SELECT DISTINCT project FROM tickrun_tasks"); err != nil {
			return nil, err
		}
	}
	kinds := []int64{-1}
	for _, kind := range task.Kinds() {
		lacksNode := func(project task.Project) bool {
			hardest := task.Needs{Project: project, Kind: kind, Timeout: math.MaxInt64, Target: -1}
			return !slices.ContainsFunc(nodes, func(n task.Node) bool { return !n.Drained && n.Accepts(hardest) })
		}
		if slices.ContainsFunc(projects, lacksNode) {
			kinds = append(kinds, int64(kind))
		}
	}
	return kinds, nil
}

// demand is the tasks, or the parts, that ask the same of a node.
type demand struct {
	needs task.Needs
	parts bool
	rows  int64
}

// demands groups the rows that the rest of a query selects, as finely as these nodes tell them apart.
func (tx *Tx) demands(nodes []task.Node, rest string, args ...any) (demands []demand, err error) {
	// Targets matter only for the kinds of which a node has some, and would split the rest by host.
	named := []int64{-1}
	for _, kind := range task.Kinds() {
		if slices.ContainsFunc(nodes, func(n task.Node) bool { return n.Targets(kind) != nil }) {
			named = append(named, int64(kind))
		}
	}
	query := "SELECT " + unindexed("kind") + ", placement, timeout_ms, " +
		"CASE WHEN kind IN (?) THEN target ELSE 0 END, CASE WHEN owner_id > 0 THEN 1 ELSE 0 END, project, COUNT(*) " +
		"FROM tickrun_states s" + rest + " GROUP BY 1, 2, 3, 4, 5, 6"
	var d demand
	var timeout, parts int64
	columns := []any{&d.needs.Kind, &d.needs.Placement, &timeout, &d.needs.Target, &parts, &d.needs.Project, &d.rows}
	err = tx.rows(query, append([]any{named}, args...), columns, func() error {
		d.needs.Timeout = time.Duration(timeout) * time.Millisecond
		d.parts = parts == 1
		demands = append(demands, d)
		return nil
	})
	return demands, err
}
