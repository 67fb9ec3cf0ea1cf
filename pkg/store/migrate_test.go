package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// upgrade is a migration in the background.
type upgrade struct {
	t        *testing.T
	activity atomic.Pointer[string]
	stop     context.CancelFunc
	result   chan error
}

// beginUpgrade migrates as a build would that has these further steps in a version of its own.
func beginUpgrade(t *testing.T, url string, clock func(task.Time) task.Time, later ...step) *upgrade {
	u := &upgrade{t: t, result: make(chan error, 1)}
	u.activity.Store(new(""))
	report := func(activity string, detail error) { u.activity.Store(new(fmt.Sprint(detail, "; ", activity))) }
	s := must(connect(Options{URL: url, Clock: clock, Report: report}))
	if len(later) > 0 {
		s.migrations = append(slices.Clip(migrations), later)
	}
	ctx, stop := context.WithCancel(t.Context())
	u.stop = stop
	go func() { u.result <- errors.Join(s.migrate(ctx, len(s.migrations)), s.Close()) }()
	return u
}

func (u *upgrade) awaitSaying(words string) {
	u.t.Helper()
	testkit.Eventually(u.t, "the upgrade says "+words, func() bool {
		if len(u.result) > 0 {
			u.t.Fatalf("the upgrade ended (%v) without saying %q", <-u.result, words)
		}
		return strings.Contains(*u.activity.Load(), words)
	})
}

func (u *upgrade) awaitSuccess() {
	u.t.Helper()
	testkit.Eventually(u.t, "the upgrade ends", func() bool { return len(u.result) > 0 })
	if err := <-u.result; err != nil {
		u.t.Fatal(err)
	}
}

var addColumn = parseStep("ALTER TABLE tickrun_groups ADD COLUMN colour BIGINT")

func TestMigrationResumesAfterEachStepIsCutShort(t *testing.T) {
	eachVersion1(t, func(t *testing.T, url string, db *sql.DB) {
		errKilled := errors.New("killed")
		var dying [][]step
		for _, steps := range migrations {
			var wrapped []step
			for _, step := range steps {
				killed := false
				// On MySQL the step's work stays, and is not noted.
				wrapped = append(wrapped, func(tx *Tx, after int64) (int64, error) {
					reached, err := step(tx, after)
					if err == nil && !killed {
						killed = true
						return 0, errKilled
					}
					return reached, err
				})
			}
			dying = append(dying, wrapped)
		}
		for range len(slices.Concat(migrations[1:]...)) {
			s := must(connect(Options{URL: url, Clock: atStart}))
			s.migrations = dying
			if err := errors.Join(s.migrate(t.Context(), len(dying)), s.Close()); !errors.Is(err, errKilled) {
				t.Fatalf("got %v, want it to reach the next step", err)
			}
			version := ask(db, "SELECT value FROM tickrun_settings WHERE name = 'schema'")
			want(t, "the version that turns older nodes away", version, fmt.Sprint(len(migrations)))
		}
		checkWhole(t, open(t, url))
	})
}

func TestDerivedColumnsAreRewrittenInBatchesThatResume(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.define(many(batchRows+10, func(_ int, s *task.Spec) {
			s.Command, s.HTTP = "", &task.HTTP{URL: "http://app/cron"}
		})...)
		f.sql("UPDATE tickrun_states SET target = 0")
		db := outsider(t, f.url)
		derived := fmt.Sprint("SELECT COUNT(*) FROM tickrun_states WHERE target = ", f.task("task-0000").Spec.Target())

		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		s := must(connect(Options{URL: f.url, Report: func(activity string, _ error) {
			if strings.Contains(activity, "past row") {
				stop()
			}
		}}))
		s.migrations = append(slices.Clip(migrations), []step{addColumn})
		if err := errors.Join(s.migrate(ctx, len(s.migrations)), s.Close()); !errors.Is(err, context.Canceled) {
			t.Fatalf("stopped inside a statement: got %v, want context.Canceled", err)
		}
		want(t, "after one batch", ask(db, derived), fmt.Sprint(batchRows))

		const firstRevision = "SELECT revision FROM tickrun_states ORDER BY id LIMIT 1"
		rewritten := ask(db, firstRevision)

		beginUpgrade(t, f.url, nil, addColumn).awaitSuccess()
		want(t, "in the end", ask(db, derived), fmt.Sprint(batchRows+10))
		want(t, "the revision of a row of the first batch", ask(db, firstRevision), rewritten)
	})
}

func TestLongStatementOutlastsEveryTimeoutWhileOthersWait(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		limit, slow := "SET statement_timeout = '3s'", "SELECT 0 FROM pg_sleep(4)"
		switch kindOf(f.url) {
		case "sqlite":
			t.Skip("SQLite has no such timeout")
		case "mysql":
			limit, slow = "SET @unused = 0 /*M!, max_statement_time = 3 */", "SELECT SLEEP(4)"
		}
		began := make(chan struct{})
		f.dialect.traits().statementTimeout = 3 * time.Second
		f.migrations = append(slices.Clip(migrations), []step{func(tx *Tx, _ int64) (int64, error) {
			close(began)
			var interrupted bool
			if err := tx.scan(slow, nil, &interrupted); err != nil || !interrupted {
				return 0, err
			}
			return 0, errors.New("interrupted")
		}})
		must(f.pools.lease.Exec(limit))
		result := make(chan error, 1)
		go func() { result <- f.migrate(t.Context(), len(f.migrations)) }()
		<-began

		second := beginUpgrade(t, f.url, nil, addColumn)
		second.awaitSaying("another node is upgrading")
		second.awaitSuccess()
		f.check(<-result)
	})
}

func TestFenceOfVersion1StandsOnlyForShortRuns(t *testing.T) {
	eachVersion1(t, func(t *testing.T, url string, db *sql.DB) {
		var now atomic.Int64
		var began task.Time
		must(fmt.Sscan(ask(db, "SELECT due_at FROM tickrun_states WHERE status = 1"), &began))
		now.Store(int64(began.Add(10 * time.Second)))
		clock := func(task.Time) task.Time { return task.Time(now.Load()) }
		must(db.Exec(fmt.Sprint("UPDATE tickrun_leases SET expires_at = ", int64(began.Add(time.Hour)))))
		mayClaim := func() bool { return ask(db, "SELECT COUNT(placement) FROM tickrun_states") == "7" }

		u := beginUpgrade(t, url, clock)
		u.awaitSaying("running #1 on a; " + oneLeft + "; no other run starts")
		testkit.Eventually(t, "claims are held back", func() bool { return !mayClaim() })
		u.stop()
		if err := <-u.result; !errors.Is(err, context.Canceled) {
			t.Errorf("stopped: got %v, want context.Canceled", err)
		}
		want(t, "may claim once the new node is stopped", mayClaim(), "true")

		u = beginUpgrade(t, url, clock)
		testkit.Eventually(t, "claims are held back", func() bool { return !mayClaim() })
		now.Add(longRun.Milliseconds())
		u.awaitSaying("running #1 on a; " + oneLeft + "; older nodes keep working")
		testkit.Eventually(t, "claims go on beside a long run", mayClaim)

		// Its node dies, and the run is left to the sweep.
		now.Add(time.Hour.Milliseconds())
		u.awaitSuccess()
		checkWhole(t, open(t, url))
	})
}

func TestLaterUpgradeWaitsForRunsAndThenShutsThisBuildOut(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("first"), minutely("second"))
		holder := f.holder()
		running := f.claimAs(holder, everything, 1)

		u := beginUpgrade(t, f.url, f.Store.clock, addColumn)
		u.awaitSaying(running[0].Spec.Name + " #1 on node")
		testkit.Eventually(t, "the probe tells", func() bool { return errors.Is(f.Probe(t.Context()), ErrUpgrading) })
		if _, err := f.Claim(t.Context(), holder, everything, 1); !errors.Is(err, ErrUpgrading) {
			t.Fatalf("claim: got %v, want ErrUpgrading", err)
		}
		want(t, "recorded", f.record(task.Succeeded, running...).Runs[0].Outcome, "succeeded")
		u.awaitSuccess()

		if _, err := f.Claim(t.Context(), holder, everything, 1); !errors.Is(err, ErrNewerSchema) {
			t.Errorf("claim: got %v, want ErrNewerSchema", err)
		}
		if err := f.Update(t.Context(), (*Tx).LockDefinitions); !errors.Is(err, ErrNewerSchema) {
			t.Errorf("define: got %v, want ErrNewerSchema", err)
		}
		<-f.Obsolete()
	})
}

func TestLaterUpgradeWaitsForTheRunOfAPart(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(reindexInShards(2))
		f.claimParts("a")
		beginUpgrade(t, f.url, f.Store.clock, addColumn).awaitSaying("reindex #")
	})
}

func TestTaskThatUsuallyRunsLongRaisesNoFence(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("backup"))
		f.change("backup", func(t *task.Task) { t.State.ExectimeMicros = time.Hour.Microseconds() })
		f.claim()
		upgrade := beginUpgrade(t, f.url, f.Store.clock, addColumn)
		upgrade.awaitSaying("backup #1 on node; " + oneLeft + "; older nodes keep working")
	})
}

func TestLaterUpgradeWaitsForAClaimThatHasBegun(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		if IsSQLite(f.url) {
			t.Skip("SQLite has one writer at a time")
		}
		f.due(minutely("backup"))
		holder := f.holder()
		var u *upgrade
		f.update(func(tx *Tx) error {
			f.check(tx.mayClaim())
			u = beginUpgrade(t, f.url, f.Store.clock, addColumn)
			u.awaitSaying("waits for a table")
			_, err := tx.claim(holder, must(tx.lockTasks([]int64{1}, tx.traits.forUpdate)))
			return err
		})
		u.awaitSaying("backup #1 on node")
	})
}

func TestOldMySQLIsRefusedByItsVersion(t *testing.T) {
	for version, refusal := range map[string]string{
		"5.7.44-log": "MySQL 5.7", "10.5.23-MariaDB": "MariaDB 10.5", "5.5.5-10.3.39-MariaDB": "MariaDB 10.3",
		"8.0.36": "", "9.6.0": "", "10.6.0-MariaDB": "", "10.11.6-MariaDB-0+deb12u1": "", "11.4.2-MariaDB": "",
	} {
		err := checkMySQLVersion(version)
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %v, want %q", version, err, refusal)
		}
	}
}

func TestSchemaLockIsTheOneThatVersion1Takes(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) {
		lock := "SELECT pg_advisory_lock(hashtext('tickrun schema'))::text"
		switch kindOf(url) {
		case "sqlite":
			t.Skip("SQLite's write lock serves")
		case "mysql":
			lock = "SELECT GET_LOCK(MD5(CONCAT('tickrun.', DATABASE())), 8)"
		}
		db := outsider(t, url)
		if answer := ask(db, lock); strings.Contains(answer, "MD5") {
			t.Skip("version 1 cannot start on a server without MD5()")
		}
		u := beginUpgrade(t, url, nil)
		u.awaitSaying("another node is upgrading")
		db.Close()
		u.awaitSuccess()
	})
}

const oneLeft = "the schema upgrade waits for the runs of older nodes to end (1 left)"
