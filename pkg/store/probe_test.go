package store

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// awaitProbe waits for a probe that fails with these words or, with none, succeeds.
func awaitProbe(t *testing.T, s *Store, words string) {
	t.Helper()
	testkit.Eventually(t, "the probe says "+words, func() bool {
		err := s.Probe(t.Context())
		return err == nil && words == "" || err != nil && words != "" && strings.Contains(err.Error(), words)
	})
}

func TestProbesShareOneWrite(t *testing.T) {
	f := open(t, databases.SQLite(t))
	f.sql("CREATE TABLE writes (value TEXT)")
	f.sql("CREATE TRIGGER noted AFTER UPDATE ON tickrun_settings BEGIN INSERT INTO writes VALUES (new.value); END")
	began := time.Now()
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() { awaitProbe(t, f.Store, "") })
	}
	callers.Wait()
	allowed := 1 + int(time.Since(began)/probeCache)
	if writes := must(strconv.Atoi(ask(f.pools.read, "SELECT COUNT(*) FROM writes"))); writes < 1 || writes > allowed {
		t.Errorf("%d writes, want 1 to %d", writes, allowed)
	}
}

func TestProbeNoticesAReadOnlyDatabase(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.pools.write.SetMaxOpenConns(1)
		must(f.pools.write.Exec(map[string]string{
			"sqlite": "PRAGMA query_only = 1", "postgres": "SET default_transaction_read_only = on",
			"mysql": "SET SESSION TRANSACTION READ ONLY",
		}[kindOf(f.url)]))
		awaitProbe(t, f.Store, "read-only")
		awaitProbe(t, f.Store, "")
	})
}

func TestProbeNoticesAFullSQLite(t *testing.T) {
	f := open(t, databases.SQLite(t))
	// Only a probe that needs a new page can tell.
	f.sql("CREATE TABLE filler (data BLOB)")
	f.sql("CREATE TRIGGER grows AFTER UPDATE ON tickrun_settings BEGIN INSERT INTO filler VALUES (zeroblob(99999)); END")
	must(f.pools.write.Exec("PRAGMA max_page_count = 1"))
	awaitProbe(t, f.Store, "disk is full")
}

func TestProbeTouchesTheTablesOfATick(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.sql("DROP TABLE tickrun_runs")
		if err := f.Probe(t.Context()); !errors.Is(err, ErrUnavailable) {
			t.Fatalf("got %v, want ErrUnavailable", err)
		}
	})
}

func TestLockedTablesShowAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) {
		// Limits that would be 10 and 20 seconds.
		s := must(Open(t.Context(), Options{URL: url, Lease: 6 * time.Second}))
		defer s.Close()
		unlock := sync.OnceFunc(must(databases.LockTables(t.Context(), url)))
		defer unlock()
		awaitProbe(t, s, "lock")

		if waiting := map[string]string{
			"postgres": "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database()" +
				" AND wait_event_type = 'Lock'",
			"mysql": "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE()" +
				" AND state LIKE 'Waiting%'",
		}[kindOf(url)]; waiting != "" {
			_, err := s.Acquire(t.Context(), "node")
			want(t, "a write under the lock is unavailable", errors.Is(err, ErrUnavailable), "true")
			// It is the server that gives up. MySQL would not notice a client that did.
			err = s.Update(t.Context(), func(tx *Tx) error { return tx.exec("DELETE FROM tickrun_runs") })
			want(t, "cause", causeOf(err), string(locked))
			db := outsider(t, url)
			testkit.Eventually(t, "no session is left waiting", func() bool { return ask(db, waiting) == "0" })
		}

		unlock()
		awaitProbe(t, s, "")
		must(s.Acquire(t.Context(), "node"))
	})
}

func TestSQLiteFileThatIsGoneTakesNoClaims(t *testing.T) {
	f := open(t, databases.SQLite(t))
	f.due(minutely("backup"))
	holder := f.holder()
	refused := func(when string) {
		t.Helper()
		if _, err := f.Claim(t.Context(), holder, everything, 1); !errors.Is(err, fileGone) {
			t.Fatalf("claim %s: got %v, want a refusal", when, err)
		}
		awaitProbe(t, f.Store, "deleted or replaced")
	}
	f.check(os.Rename(f.url, f.url+".moved"))
	refused("with no file")
	f.check(os.WriteFile(f.url, nil, 0o600))
	refused("with another file")

	f.check(os.Rename(f.url+".moved", f.url))
	want(t, "once it is back", f.record(task.Succeeded, f.claimAs(holder, everything, 1)...).Runs[0].Number, "1")
}
