package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// migrationPoll is how often a node that waits to migrate looks again.
	migrationPoll = 100 * time.Millisecond
	// slowPoll is the same for a wait that may last hours, while older nodes work.
	slowPoll = time.Second
	// lockedPause lets the work through that queued behind a statement that waited for a table.
	lockedPause = 2 * time.Second
)

var errSchemaBusy = fmt.Errorf("%w: another node holds the schema lock", errContended)

// schema is what the database says of its own tables.
type schema struct {
	// version is raised before the first step, which makes older nodes stay away.
	version int
	next    *position // nil unless an upgrade is under way
}

// position is the next step of an upgrade.
type position struct {
	Version int   `json:"version"`
	Step    int   `json:"step"`
	After   int64 `json:"after,omitempty"`
}

func (tx *Tx) schema() (s schema, err error) {
	var tables int
	if err := tx.scan(tx.traits.hasSchema, nil, &tables); err != nil || tables == 0 {
		return s, err
	}
	// In this order, a version that is read with no position is complete.
	if err := tx.setting(settingSchema, "", &s.version); err != nil && !errors.Is(err, ErrNotFound) {
		return s, err
	}
	known := len(tx.store.migrations)
	if s.version > known {
		return s, newerSchema(s.version, known)
	}
	if err := tx.setting(settingUpgrade, "", &s.next); !errors.Is(err, ErrNotFound) {
		return s, err
	}
	return s, nil
}

// inspect reads the schema of a server that is new enough, and takes no lock.
func (s *Store) inspect(ctx context.Context) (found schema, err error) {
	err = s.transact(ctx, s.pools.write, inspecting, func(tx *Tx) error {
		if err := s.dialect.checkServer(tx); err != nil {
			return err
		}
		found, err = tx.schema()
		return err
	})
	return found, err
}

// migrator takes the schema to a version in short transactions, each under the
// schema lock. The database holds all of its progress, so any node can carry on.
type migrator struct {
	store  *Store
	target int
	fenced bool // it may have left the fence up
}

func (s *Store) migrate(ctx context.Context, target int) error {
	found, err := s.inspect(ctx)
	if err != nil || found.version >= target && found.next == nil {
		return err
	}
	// A migration's sessions have limits of their own.
	defer s.pools.closeIdle()
	m := &migrator{store: s, target: target}
	if err := m.repeat(ctx, m.advance); err != nil {
		return errors.Join(err, m.giveUp(ctx))
	}
	return nil
}

// turn is what comes of one transaction of a migrator.
type turn int

const (
	finished turn = iota
	goOn
	lookAgain
	lookLater
)

// repeat runs work under the schema lock until it has finished.
func (m *migrator) repeat(ctx context.Context, work func(*Tx, schema) (turn, error)) error {
	s := m.store
	for {
		var outcome turn
		err := s.attempt(ctx, s.pools.lease, migrating, 0, func(tx *Tx) error {
			return s.dialect.withSchemaLock(tx, func() error {
				found, err := tx.schema()
				if err == nil {
					outcome, err = work(tx, found)
				}
				return err
			})
		})
		var pause time.Duration
		switch {
		case err != nil && errors.Is(ctx.Err(), context.Canceled):
			return ctx.Err() // the statement that was cut short would blame the database
		case errors.Is(err, errSchemaBusy):
			s.report("another node is upgrading the database's schema", nil)
			pause = migrationPoll
		case s.contended(err):
			s.report("the schema upgrade waits for a table that another session holds, as a backup does", nil)
			pause = lockedPause
		case err != nil || outcome == finished:
			return err
		case outcome == lookAgain:
			pause = migrationPoll
		case outcome == lookLater:
			pause = slowPoll
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (m *migrator) advance(tx *Tx, found schema) (turn, error) {
	switch {
	case found.next != nil:
		return goOn, m.step(tx, found)
	case found.version >= m.target:
		return finished, nil
	case found.version == 0:
		return goOn, m.create(tx)
	}
	if outcome, err := m.awaitRuns(tx, found.version); err != nil || outcome != goOn {
		return outcome, err
	}
	// The position goes first, as MySQL may commit each by itself.
	end := position{Version: found.version, Step: len(m.store.migrations[found.version-1])}
	if err := tx.setSetting(settingUpgrade, end); err != nil {
		return goOn, err
	}
	return goOn, tx.setSetting(settingSchema, m.target)
}

// create makes version 1, which has nowhere to note progress. Its steps can be repeated.
func (m *migrator) create(tx *Tx) error {
	for _, step := range m.store.migrations[0] {
		if _, err := step(tx, 0); err != nil {
			return fmt.Errorf("create tables: %w", err)
		}
	}
	return tx.setSetting(settingSchema, 1)
}

func (m *migrator) step(tx *Tx, found schema) (err error) {
	at := *found.next
	if found.version < m.target {
		// The upgrade was begun by an earlier build, or cut short as it began.
		return tx.setSetting(settingSchema, m.target)
	}
	steps := m.store.migrations[at.Version-1]
	switch {
	case at.Step < len(steps):
		m.store.report(at.describe(len(steps)+1), nil)
		at.After, err = steps[at.Step](tx, at.After)
		if at.After == 0 {
			at.Step++
		}
	case at.Version < m.target:
		// Transactions that read the old version must end before anything changes.
		err = m.store.dialect.awaitTransactions(tx)
		at = position{Version: at.Version + 1}
	default:
		m.store.report(at.describe(len(steps)+1), nil)
		at.After, err = deriveColumns(tx, at.After)
		if err == nil && at.After == 0 {
			return tx.exec("DELETE FROM tickrun_settings WHERE name IN (?)", []string{settingUpgrade, settingFence})
		}
	}
	if err != nil {
		return fmt.Errorf("schema version %d, step %d: %w", found.next.Version, found.next.Step+1, err)
	}
	return tx.setSetting(settingUpgrade, at)
}

func (p position) describe(steps int) string {
	text := fmt.Sprintf("upgrading the database's schema to version %d: step %d of %d", p.Version, p.Step+1, steps)
	if p.After > 0 {
		text += fmt.Sprintf(", past row %d", p.After)
	}
	return text
}
