package store

import (
	"errors"
	"fmt"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

var groupColumns = []string{"name", "run_limit"}

func (f *fixture) storedGroups() []string {
	return view(f, func(tx *Tx) ([]string, error) { return column[string](tx, "SELECT name FROM tickrun_groups") })
}

func TestFailedWriteUndoesTheOthersAndIsNotInDoubt(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		for _, writesAfter := range []int{0, 1, 3 * mostUnanswered} {
			err := f.Update(t.Context(), func(tx *Tx) error {
				names := []string{"twice", "twice"}
				for i := range writesAfter {
					names = append(names, fmt.Sprint("later-", i))
				}
				for _, name := range names {
					if err := tx.insert("tickrun_groups", groupColumns, [][]any{{name, int64(1)}}); err != nil {
						return err
					}
				}
				return nil
			})
			if !errors.Is(err, ErrUnavailable) || errors.Is(err, ErrInDoubt) {
				t.Errorf("with %d writes after: got %v, want a certain failure", writesAfter, err)
			}
			want(t, "groups", f.storedGroups(), "[]")
		}
	})
}

func TestRowThatFailsItsGuardStopsTheCommit(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("running"))
		running := f.claim()[0]
		f.define(minutely("free"))
		stale := *running
		stale.Stored.Revision++

		for guard, failing := range map[string]*task.Task{claimable: running, anyStatus: &stale} {
			free := f.task("free")
			free.State.Number = 7
			err := f.Update(t.Context(), func(tx *Tx) error {
				rows := [][]any{stateRow(free, claimWidth), stateRow(failing, claimWidth)}
				return tx.store.dialect.update(tx, guard, newRevision(), "", stateColumns[:claimWidth], rows)
			})
			if !f.contended(err) || errors.Is(err, ErrInDoubt) {
				t.Errorf("guard %s: got %v, want contention", guard, err)
			}
			want(t, "number of the row that passed", f.task("free").State.Number, "0")
		}
	})
}
