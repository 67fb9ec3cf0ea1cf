// Package store holds all of Tickrun's SQL. One Store serves SQLite, PostgreSQL
// and MySQL; a dialect supplies only what differs between them. The database
// is the only coordinator, and its clock is the only one that counts.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// Errors that callers tell apart.
var (
	// ErrUnavailable marks every error of the database itself.
	ErrUnavailable = errors.New("the database is unavailable")
	// ErrInDoubt marks a COMMIT that got no answer, and so may yet take effect.
	ErrInDoubt   = errors.New("the commit was not acknowledged")
	ErrNotFound  = errors.New("not found")
	ErrLeaseLost = errors.New("the lease has lapsed")
	ErrBadCursor = errors.New("the cursor is not one that this list gave out")
	// ErrNewerSchema means that this build may no longer change the database.
	ErrNewerSchema = errors.New("the database was written by a newer Tickrun")
	// ErrUpgrading refuses a claim, for a minute or so.
	ErrUpgrading = errors.New("no run may start while a newer node waits to upgrade the database's schema")
	// ErrStillFenced marks an Open that gave up, and could not undo its hold on older nodes.
	ErrStillFenced = errors.New("older nodes may start no runs until a node of this version is started again")
)

// Defaults of Options.
const (
	DefaultLease = time.Minute
	DefaultPool  = 8
)

// Options says which database to open, and how.
type Options struct {
	// URL is a file path, postgres://… or mysql://….
	URL string
	// Pool is the most connections to a server, the lease's own included.
	Pool  int
	Lease time.Duration
	// Clock, if set, turns the database's time into the time to go by, so that
	// tests can move it by hand.
	Clock func(database task.Time) task.Time
	// Report, if set, is told what Open is waiting for or working on, often. Anybody
	// may see the activity; the detail, which may be nil, is for the log.
	Report func(activity string, detail error)
}

// Store is an open database.
type Store struct {
	dialect dialect
	pools   pools
	lease   time.Duration
	clock   func(task.Time) task.Time
	report  func(activity string, detail error)

	installation string

	migrations [][]step
	obsolete   obsolescence
	prober     prober
	calendars  sync.Map    // by key, the *task.ParsedCalendar that was last read
	failed     atomic.Bool // the database has been unavailable since the last WatchNodes

	lookedForStalled atomic.Pointer[time.Time]
}

// pools keeps renewals from queueing behind other work. Some may be the same.
type pools struct{ read, write, lease *sql.DB }

// closeIdle makes the next transactions connect anew.
func (p pools) closeIdle() {
	for _, db := range []*sql.DB{p.read, p.write, p.lease} {
		db.SetMaxIdleConns(0)
		db.SetMaxIdleConns(db.Stats().MaxOpenConnections)
	}
}

// IsSQLite reports whether url names a file rather than a server.
func IsSQLite(url string) bool { return !strings.Contains(url, "://") && !driverDSN.MatchString(url) }

// driverDSN matches settings that are meant for a server, and must not become a file's name.
var driverDSN = regexp.MustCompile(
	`@(tcp|unix)\(|:.*@/|\b(host|dbname|password)=|^(postgres|postgresql|mysql|sqlite3?|file):`,
)

// Open connects to the database and brings its schema up to date, for which it
// waits until older nodes have no run left. A database from a newer version is
// refused untouched.
func Open(ctx context.Context, o Options) (*Store, error) {
	s, err := connect(o)
	if err != nil {
		return nil, err
	}
	err = s.migrate(ctx, len(s.migrations))
	if err == nil {
		err = s.readInstallation(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open database: %w", err), s.Close())
	}
	return s, nil
}

// connect leaves the schema as it is.
func connect(o Options) (*Store, error) {
	s := &Store{lease: cmp.Or(o.Lease, DefaultLease), clock: o.Clock, report: o.Report, migrations: migrations}
	s.obsolete.seen = make(chan struct{})
	if s.report == nil {
		s.report = func(string, error) {}
	}
	size := max(cmp.Or(o.Pool, DefaultPool), 2)

	var err error
	switch scheme, _, _ := strings.Cut(o.URL, "://"); {
	case IsSQLite(o.URL):
		s.dialect, s.pools, err = openSQLite(o.URL, size)
	case scheme == "postgres" || scheme == "postgresql":
		s.dialect, s.pools, err = openPostgres(o.URL, size, s.stall())
	case scheme == "mysql":
		s.dialect, s.pools, err = openMySQL(o.URL, size, s.stall())
	default:
		err = errors.New("unknown kind of database; want a file path, postgres://… or mysql://…")
	}
	return s, err
}

// stall is how long a session may idle inside a transaction before the server ends
// it, so that a stopped node's locks are gone well within a lease.
func (s *Store) stall() time.Duration { return max(s.lease/6, time.Second) }

// Close closes every connection.
func (s *Store) Close() error {
	return errors.Join(s.pools.read.Close(), s.pools.lease.Close(), s.pools.write.Close())
}

// Warm makes sure that so many transactions could each have a connection at once.
func (s *Store) Warm(ctx context.Context, count int) error {
	stats := s.pools.write.Stats()
	count = min(count, stats.MaxOpenConnections)
	if stats.OpenConnections >= count {
		return nil
	}
	return s.warm(ctx, count)
}

// warm holds each connection while it gets the next, which so must be another.
// Reading each table that a run writes has the server load it for that session.
func (s *Store) warm(ctx context.Context, count int) error {
	if count == 0 {
		return nil
	}
	return s.transact(ctx, s.pools.write, autocommit, func(tx *Tx) error {
		const tables = "tickrun_states, tickrun_tasks, tickrun_runs, tickrun_links, tickrun_totals"
		if err := tx.exec("SELECT 1 FROM " + tables + " WHERE FALSE"); err != nil {
			return err
		}
		return s.warm(ctx, count-1)
	})
}

// LeaseDuration is how long a lease lasts after each renewal.
func (s *Store) LeaseDuration() time.Duration { return s.lease }

// PoolSize is how many connections reads can have at once. On a server, claims
// and records need the same ones. The lease's own is not counted.
func (s *Store) PoolSize() int { return s.pools.read.Stats().MaxOpenConnections }
