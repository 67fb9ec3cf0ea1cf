package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

type txMode int

const (
	autocommit txMode = iota // no transaction, so a stopped node can hold no lock
	reading
	peeking // reading, by the tick's own indexed queries
	writing
	// These two come before the tables are known to exist.
	inspecting // autocommit
	migrating  // writing, for as long as it takes or until the context ends
)

const maxAttempts = 6

var (
	errContended = unavailable(contention)
	// errStale marks a pooled connection that had died before it was used.
	errStale = errors.New("connection lost")
)

// Tx is one transaction. Locks are taken in the order definitions, leases,
// tasks by id, totals; what cannot keep to it relies on the retry of deadlocks.
type Tx struct {
	// Now is the database's clock at the start of the transaction.
	Now task.Time
	// Author is kept with each version of a definition that the transaction writes.
	Author Author

	scope            scope
	store            *Store
	traits           *traits
	conn             *sql.Conn
	pipeline         *postgresPipeline // nil while no answer is due
	ctx              context.Context
	watchdog         *time.Timer // nil where no network can stall
	statementTimeout time.Duration
	readAt           time.Time // when Now was read, on this node's monotonic clock
	fenced           bool      // a newer node holds back claims
	lease            int64     // that it is under, if any
	leaseEnd         task.Time // zero if that is gone

	totals   Totals  // to be added at commit
	followOn []int64 // tasks that this transaction made due

	otherTotals map[task.Project]*Totals // totals is the default project's
}

// Update runs change in a transaction and commits it, unless it returns an
// error. It may run change again after a deadlock, so change must start afresh
// each time. Once begun it ignores ctx: a cancelled COMMIT would be in doubt.
// It refuses a database that a newer Tickrun has upgraded.
func (s *Store) Update(ctx context.Context, change func(*Tx) error) error {
	return s.updateOwnRuns(ctx, func(tx *Tx) error {
		if err := s.WhyObsolete(); err != nil {
			return err
		}
		return change(tx)
	})
}

// updateOwnRuns is Update for what a node must finish even under a newer schema.
func (s *Store) updateOwnRuns(ctx context.Context, change func(*Tx) error) error {
	return s.transact(ctx, s.pools.write, writing, change)
}

// View runs read on one consistent snapshot, and takes no locks.
func (s *Store) View(ctx context.Context, read func(*Tx) error) error {
	return s.transact(ctx, s.pools.read, reading, read)
}

func (s *Store) transact(ctx context.Context, db *sql.DB, mode txMode, work func(*Tx) error) error {
	return s.transactUnder(ctx, db, mode, 0, work)
}

// transactUnder begins by locking a lease, unless that is zero.
func (s *Store) transactUnder(ctx context.Context, db *sql.DB, mode txMode, lease int64, work func(*Tx) error) error {
	for attempt, stale := 1, 0; ; {
		err := s.attempt(ctx, db, mode, lease, work)
		if errors.Is(err, ErrUnavailable) && ctx.Err() == nil && !errors.Is(err, errStale) && !s.contended(err) {
			s.failed.Store(true)
		}
		switch {
		case err == nil || ctx.Err() != nil || errors.Is(err, ErrInDoubt):
			return err
		case errors.Is(err, errStale) && stale <= db.Stats().MaxOpenConnections:
			stale++
		case s.contended(err) && attempt < maxAttempts:
			time.Sleep(rand.N(time.Millisecond << (2 * (attempt - 1))))
			attempt++
		default:
			return err
		}
	}
}

func (s *Store) attempt(ctx context.Context, db *sql.DB, mode txMode, lease int64, work func(*Tx) error) (err error) {
	tx := &Tx{store: s, traits: s.dialect.traits(), ctx: context.WithoutCancel(ctx), lease: lease}
	if err := s.dialect.present(); err != nil {
		return unavailable(err)
	}
	connect := tx.traits.connectTimeout
	tx.statementTimeout = tx.traits.statementTimeout
	if tx.statementTimeout > 0 && db == s.pools.lease && mode != migrating {
		// A renewal must leave time to try again on a new connection.
		tx.statementTimeout = max(s.lease/4, time.Second)
		connect = min(connect, tx.statementTimeout)
	}
	waiting, stopWaiting := context.WithTimeout(ctx, connect)
	defer stopWaiting()
	if tx.conn, err = db.Conn(waiting); err != nil {
		return unavailable(err)
	}
	defer tx.conn.Close()
	if tx.statementTimeout > 0 {
		var abort context.CancelFunc
		tx.ctx, abort = context.WithCancel(tx.ctx)
		defer abort()
		deadline, _ := waiting.Deadline()
		tx.watchdog = time.AfterFunc(time.Until(deadline), abort)
		defer tx.watchdog.Stop()
	}

	open := mode != autocommit && mode != inspecting
	defer func() {
		_ = tx.await() // there are answers left only after another error
		// A connection that failed is not used again: it may be mid-transaction,
		// or lead to a primary that a failover has left read-only.
		if open && tx.exec("ROLLBACK") != nil || errors.Is(err, ErrUnavailable) && !s.contended(err) {
			_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn })
		}
	}()
	if err := tx.begin(mode); err != nil {
		if errors.Is(err, silent) {
			// The other connections lead to the same host, and each would take as long to tell.
			s.pools.closeIdle()
		}
		return err
	}
	if mode == migrating {
		if tx.watchdog != nil {
			tx.watchdog.Stop()
		}
		tx.ctx, tx.watchdog = ctx, nil
	}
	if err := work(tx); err != nil {
		return err
	}
	if !open {
		return tx.await()
	}
	if err := tx.addTotals(); err != nil {
		return err
	}
	if doubtful, err := tx.commit(); doubtful && mode == writing {
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	} else if err != nil {
		return err
	}
	open = false
	return nil
}

func (tx *Tx) begin(mode txMode) error {
	// The first answer must come within what is left of the connect limit.
	watchdog := tx.watchdog
	tx.watchdog = nil
	err := tx.open(mode)
	tx.watchdog = watchdog
	if err != nil && watchdog != nil && tx.ctx.Err() == nil {
		return fmt.Errorf("%w: %w", errStale, err)
	}
	return err
}

// open begins the transaction and reads the clock.
func (tx *Tx) open(mode txMode) error {
	var version versionRows
	query, into := tx.traits.now+selectVersion, []any{&tx.Now, &version.schema, &version.fenceUntil}
	if mode == inspecting || mode == migrating {
		query, into = tx.traits.now, into[:1]
	}
	begin := tx.traits.begin[mode]
	if tx.lease != 0 {
		lock, selectEnd := tx.leaseStatements()
		begin, query, into = append(slices.Clip(begin), lock), query+selectEnd, append(into, &tx.leaseEnd)
	}
	if err := tx.store.dialect.open(tx, begin, query, into); err != nil {
		return err
	}
	tx.readAt = time.Now()
	if tx.store.clock != nil {
		tx.Now = tx.store.clock(tx.Now)
	}
	tx.noteVersion(version)
	return nil
}

func (s *Store) contended(err error) bool {
	return errors.Is(err, errContended) || s.dialect.contended(err)
}

// Clock is one reading of the database's clock. It carries on by this node's
// monotonic clock, so that the node's own time of day never matters.
type Clock struct {
	read   task.Time
	readAt time.Time
}

func (tx *Tx) clock() Clock { return Clock{tx.Now, tx.readAt} }

// At is the database's time at a local instant. It errs on the early side.
func (c Clock) At(local time.Time) task.Time { return c.read.Add(local.Sub(c.readAt)) }

// Now is the database's time now.
func (c Clock) Now() task.Time { return c.At(time.Now()) }

// Until is how long it is until the database's clock has surely reached t.
func (c Clock) Until(t task.Time) time.Duration { return t.Sub(c.read) - time.Since(c.readAt) }
