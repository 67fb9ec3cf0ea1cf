package store

import (
	"embed"
	"io/fs"
	"strings"

	"github.com/tickrun/tickrun/pkg/task"
)

// The file numbered N takes the schema to version N. To add a step, append a
// statement to the newest file, unless that version is released. A statement
// "GO name" runs one of goSteps. A column of tickrun_states that is derived from
// the task needs no step to fill it, since every upgrade ends with deriveColumns.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// A step is one transaction of a migration. One that works in batches returns
// where it got to, and is called with that again, until it returns zero.
type step func(tx *Tx, after int64) (reached int64, err error)

var goSteps = map[string]step{
	"createRows":       createRows,
	"queueRequests":    queueRequests,
	"linkChains":       linkChains,
	"nameInstallation": nameInstallation,
	"startHistories":   startHistories,
	"orderDueByID":     orderDueByID,
}

// migrations[i] takes the schema from version i to version i+1.
var migrations = readMigrations()

func readMigrations() (all [][]step) {
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql") // sorted; the pattern is good
	for _, name := range names {
		text, _ := migrationFiles.ReadFile(name) // embedded
		all = append(all, parseSteps(string(text)))
	}
	return all
}

func parseSteps(text string) (steps []step) {
	statement := ""
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "--") {
			continue
		}
		statement = strings.TrimSpace(statement + "\n" + line)
		if whole, ended := strings.CutSuffix(statement, ";"); ended {
			steps = append(steps, parseStep(whole))
			statement = ""
		}
	}
	return steps
}

func parseStep(statement string) step {
	if name, isGo := strings.CutPrefix(statement, "GO "); isGo {
		return goSteps[name]
	}
	return func(tx *Tx, _ int64) (int64, error) {
		return 0, tx.store.dialect.define(tx, tx.traits.types.Replace(statement))
	}
}

// createRows adds the rows that version 1 takes to be there.
func createRows(tx *Tx, _ int64) (int64, error) {
	for _, name := range []string{"hold", "seats", "prune"} {
		if err := tx.setSetting(name, nil); err != nil {
			return 0, err
		}
	}
	return 0, tx.createTotals()
}

// deriveColumns writes anew the columns that follow from each task's definition and state.
func deriveColumns(tx *Tx, after int64) (reached int64, err error) {
	return rewriteStates(tx, after, func(t *task.Task) (bool, error) { return t.Unreadable == nil, nil })
}

// rewriteStates passes the next batch of tasks to change, and writes those for which it reports true.
func rewriteStates(tx *Tx, after int64, change func(*task.Task) (bool, error)) (reached int64, err error) {
	ids, err := column[int64](tx, "SELECT id FROM tickrun_states WHERE id > ? ORDER BY id LIMIT ?", after, batchRows)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	tasks, err := tx.lockTasks(ids, tx.traits.forUpdate)
	if err != nil {
		return 0, err
	}
	var rows [][]any
	for _, t := range tasks {
		changed, err := change(t)
		if err != nil {
			return 0, err
		}
		if !changed {
			continue
		}
		for row := range t.Rows() {
			rows = append(rows, stateRow(row, fullWidth))
		}
	}
	for batch := range batches(rows) {
		if err := tx.store.dialect.update(tx, anyStatus, newRevision(), "", stateColumns, batch); err != nil {
			return 0, err
		}
	}
	return ids[len(ids)-1], nil
}
