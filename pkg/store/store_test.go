package store

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestManyOpenAnEmptyDatabaseAtOnce(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) {
		var openers errgroup.Group
		for range 10 {
			openers.Go(func() error {
				s, err := Open(t.Context(), Options{URL: url})
				if err != nil {
					return err
				}
				return s.Close()
			})
		}
		if err := openers.Wait(); err != nil {
			t.Fatal(err)
		}
	})
}

func TestHalfMadeSchemaIsFinished(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) {
		half, err := connect(Options{URL: url})
		if err != nil {
			t.Fatal(err)
		}
		defer half.Close()
		half.migrations = [][]step{migrations[0][:5]}
		if err := half.migrate(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
		if _, err := half.pools.write.Exec("DELETE FROM tickrun_settings"); err != nil {
			t.Fatal(err)
		}
		again := open(t, url)
		again.define(minutely("backup"))
		again.rounds(1, task.Succeeded)
		want(t, "runs", len(again.runs(RunFilter{}, 5)), "1")
	})
}

func TestNewerSchemaIsRefused(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.update(func(tx *Tx) error { return tx.setSetting(settingSchema, len(migrations)+1) })
		if _, err := Open(t.Context(), Options{URL: f.url}); err == nil || !strings.Contains(err.Error(), "newer Tickrun") {
			t.Fatalf("got %v, want a refusal", err)
		}
	})
}

func TestConnectionThatTurnedReadOnlyIsReplaced(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		demote := "SET SESSION TRANSACTION READ ONLY"
		if IsSQLite(f.url) {
			demote = "PRAGMA query_only = 1"
		} else if strings.HasPrefix(f.url, "postgres") {
			demote = "SET default_transaction_read_only = on"
		}
		_, err := f.pools.lease.Exec(demote)
		f.check(err)
		if _, err := f.Acquire(t.Context(), "node"); err == nil {
			t.Fatal("the connection is not read-only")
		}
		f.holder()
	})
}

func TestDriverSettingsNeverBecomeAFileName(t *testing.T) {
	for _, dsn := range []string{
		"app:hunter2@tcp(db)/app", "app:hunter2@/app", "host=db password=hunter2",
		"postgres:/app:hunter2@db/app", "redis://app:hunter2@db", "sqlite:/tmp/x", "file:x.db",
	} {
		if _, err := Open(t.Context(), Options{URL: dsn}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want a refusal without the password", dsn, err)
		}
	}
}

func TestCopyThereAndBackKeepsEverything(t *testing.T) {
	eachDatabase(t, func(t *testing.T, middle *fixture) {
		first, last := open(t, databases.SQLite(t)), open(t, databases.SQLite(t))
		first.channel("ops")
		first.define(many(600, func(_ int, s *task.Spec) { s.Tags = []string{"报表"} })...)
		first.rounds(2, task.Failed)
		first.update(func(tx *Tx) error { return tx.Audit(AuditEntry{Actor: "ops", Action: "apply"}) })
		copyAll := func(from, to *fixture) error {
			source := Options{URL: from.url, Clock: from.Store.clock}
			return Copy(t.Context(), source, Options{URL: to.url}, func(string, int) {})
		}
		if err := copyAll(first, middle); err == nil {
			t.Fatal("copied from under a live lease")
		}
		first.advance(DefaultLease)
		middle.advance(first.now().Sub(start))
		last.advance(first.now().Sub(start))
		first.check(copyAll(first, middle))
		first.check(copyAll(middle, last))
		if err := copyAll(first, middle); err == nil {
			t.Fatal("copied over existing data")
		}

		contents := func(f *fixture) []any {
			return []any{
				f.runs(RunFilter{}, 1000), f.task("task-0599"), view(f, (*Tx).Totals), view(f, (*Tx).Channels),
				f.list(TaskFilter{Tag: "报表"}, ByName, 1000),
			}
		}
		if diff := cmp.Diff(contents(first), contents(last)); diff != "" {
			t.Error(diff)
		}
		middle.update(func(tx *Tx) error { return tx.Audit(AuditEntry{Actor: "ops", Action: "pause"}) })
		want(t, "next run number", middle.claim()[0].State.Number, "3")
	})
}
