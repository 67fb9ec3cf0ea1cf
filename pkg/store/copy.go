package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Copy fills an empty database with all that another holds, or with nothing if
// it fails. It refuses while a node holds a lease on the source.
func Copy(ctx context.Context, from, to *Store, progress func(table string, rows int)) error {
	return to.Update(ctx, func(target *Tx) error {
		if err := target.LockDefinitions(); err != nil {
			return err
		}
		var held int
		err := target.scan("SELECT (SELECT COUNT(*) FROM tickrun_tasks) + (SELECT COUNT(*) FROM tickrun_audit)", nil, &held)
		if err != nil {
			return err
		}
		if held > 0 {
			return errors.New("the target already holds Tickrun's data; copy into an empty database")
		}
		return from.View(ctx, func(source *Tx) error {
			live, err := column[string](source, "SELECT node FROM tickrun_leases WHERE expires_at > ?", source.Now)
			if err != nil {
				return err
			}
			if len(live) > 0 {
				return fmt.Errorf("node %s holds a lease on the source; stop every node, and wait one lease for any that was killed", live[0])
			}
			tables, err := target.tables()
			if err != nil {
				return err
			}
			for _, table := range slices.Sorted(maps.Keys(tables)) {
				copied, err := copyTable(source, target, table, tables[table][0].serial)
				if err != nil {
					return fmt.Errorf("copy %s: %w", table, err)
				}
				progress(table, copied)
			}
			return nil
		})
	})
}

// copyTable leaves serial ids to the target, whose counter must know them.
func copyTable(source, target *Tx, table string, serial bool) (copied int, err error) {
	if err := target.exec("DELETE FROM " + table); err != nil {
		return 0, err
	}
	query, skip := "SELECT * FROM "+table, 0
	if serial {
		query, skip = query+" ORDER BY id", 1
	}
	source.feedWatchdog()
	rows, err := source.conn.QueryContext(source.ctx, query)
	if err != nil {
		return 0, unavailable(err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return 0, unavailable(err)
	}

	var batch [][]any
	for rows.Next() {
		row, into := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			into[i] = &row[i]
		}
		if err := rows.Scan(into...); err != nil {
			return 0, unavailable(err)
		}
		for i, value := range row {
			// Drivers differ on whether text is a string, and an empty blob nil.
			if bytes, ok := value.([]byte); slices.Contains(blobColumns, columns[i]) {
				row[i] = bytes
			} else if ok {
				row[i] = string(bytes)
			}
		}
		if batch, copied = append(batch, row[skip:]), copied+1; len(batch) == batchRows {
			source.feedWatchdog()
			if err := target.insert(table, columns[skip:], batch); err != nil {
				return 0, err
			}
			batch = nil
		}
	}
	return copied, errors.Join(unavailable(rows.Err()), target.insert(table, columns[skip:], batch))
}

var blobColumns = []string{"output", "data"}
