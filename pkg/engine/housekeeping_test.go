package engine

import (
	"testing"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestTickRunsItsTasksAndLeavesALongHistoryForLaterTicks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, databases.Postgres(t))
	// Runs age only by a clock that pruning has seen hold for an hour.
	f.setClock("11:00:00")
	_, err := f.db.Prune(t.Context(), store.DefaultRetention)
	f.check(err)
	f.due(f.hourly("busy", "/ok"), f.hourly("other", "/ok"))
	direct, err := databases.Open(f.url)
	f.check(err)
	defer direct.Close()
	const history = 300_000
	const fill = `INSERT INTO tickrun_runs SELECT n, 1, -n, 'succeeded', '{}', 0, '' FROM generate_series(1, $1) n`
	_, err = direct.Exec(fill, history)
	f.check(err)
	left := func() (runs int) {
		f.check(direct.QueryRow("SELECT COUNT(*) FROM tickrun_runs").Scan(&runs))
		return runs
	}

	node := f.node(Options{})
	f.want("the first tick", f.tick(node), "{2 2 0 0}")
	afterOne := left()
	if afterOne >= history || afterOne < history/10 {
		t.Fatalf("one tick left %d of %d old runs; want it to prune some, and not wait for all", afterOne, history)
	}
	testkit.Eventually(t, "later ticks go on pruning", func() bool { f.tick(node); return left() < afterOne })
}
