package store

import (
	"database/sql"
	"fmt"
	"sync"

	"github.com/tickrun/tickrun/pkg/task"
)

// selectVersion follows the clock in each transaction's first query, so it costs
// no round trip. Having read the table, the transaction also holds up a dialect's
// awaitTransactions, so no upgrade begins under it.
const selectVersion = ", (SELECT value FROM tickrun_settings WHERE name = '" + settingSchema + "')" +
	", (SELECT value FROM tickrun_settings WHERE name = '" + settingFence + "')"

// versionRows receives selectVersion.
type versionRows struct {
	schema     sql.Null[int]
	fenceUntil sql.Null[int64]
}

// obsolescence is how a Store tells that it has met a newer schema.
type obsolescence struct {
	once sync.Once
	seen chan struct{}
	err  error
}

func newerSchema(found, known int) error {
	return fmt.Errorf("%w (schema version %d, and this build knows %d); upgrade trigger", ErrNewerSchema, found, known)
}

// Obsolete is closed once the database shows a newer schema. From then on Update
// refuses, while runs in progress can still be renewed and recorded.
func (s *Store) Obsolete() <-chan struct{} { return s.obsolete.seen }

// WhyObsolete is nil until Obsolete is closed.
func (s *Store) WhyObsolete() error {
	select {
	case <-s.obsolete.seen:
		return s.obsolete.err
	default:
		return nil
	}
}

func (tx *Tx) noteVersion(rows versionRows) {
	s := tx.store
	tx.fenced = task.Time(rows.fenceUntil.V) > tx.Now
	if rows.schema.V > len(s.migrations) {
		s.obsolete.once.Do(func() {
			s.obsolete.err = newerSchema(rows.schema.V, len(s.migrations))
			close(s.obsolete.seen)
		})
	}
}

// mayClaim refuses while a newer node waits for runs to end.
func (tx *Tx) mayClaim() error {
	if err := tx.store.WhyObsolete(); err != nil || !tx.fenced {
		return err
	}
	return ErrUpgrading
}
