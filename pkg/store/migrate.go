package store

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
)

//go:embed schema.sql
var schemaSQL string

// migrations[i] takes the schema from version i to version i+1.
var migrations = []func(*Tx) error{createSchema}

func (s *Store) migrate(ctx context.Context) error {
	// Most starts find the schema current, and take no lock.
	var version int
	err := s.transact(ctx, s.pools.write, autocommit, func(tx *Tx) (err error) {
		version, err = tx.schemaVersion()
		return err
	})
	if err != nil || version == len(migrations) {
		return err
	}
	return s.Update(ctx, func(tx *Tx) error {
		return s.dialect.withSchemaLock(tx, func() error {
			version, err := tx.schemaVersion()
			if err != nil {
				return err
			}
			for _, migration := range migrations[version:] {
				if err := migration(tx); err != nil {
					return fmt.Errorf("migrate from schema version %d: %w", version, err)
				}
				version++
			}
			return tx.setSetting(settingSchema, version)
		})
	})
}

func (tx *Tx) schemaVersion() (version int, err error) {
	var tables int
	if err := tx.scan(tx.traits.hasSchema, nil, &tables); err != nil || tables == 0 {
		return 0, err
	}
	if err := tx.setting(settingSchema, "", &version); err != nil && !errors.Is(err, ErrNotFound) {
		return 0, err
	}
	if version > len(migrations) {
		return 0, fmt.Errorf("it was written by a newer Tickrun (schema version %d, and this build knows %d); upgrade trigger", version, len(migrations))
	}
	return version, nil
}

func createSchema(tx *Tx) error {
	for statement := range strings.SplitSeq(tx.traits.types.Replace(schemaSQL), ";\n") {
		if strings.TrimSpace(statement) != "" {
			if err := tx.store.dialect.define(tx, statement); err != nil {
				return err
			}
		}
	}
	for _, name := range []string{settingHold, settingSeats, settingPrune} {
		if err := tx.setSetting(name, nil); err != nil {
			return err
		}
	}
	return tx.createTotals()
}
