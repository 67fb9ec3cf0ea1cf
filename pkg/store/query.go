package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tickrun/tickrun/pkg/task"
)

// One statement carries at most this much, well within MySQL's smallest default packet.
const (
	batchRows  = 1000
	batchBytes = 2 << 20
)

func unavailable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: %w", ErrUnavailable, silent)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// isText reports whether every database takes s as text. Nothing stored has a
// name that is not, so looking one up finds nothing.
func isText(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }

func flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// bind turns a query with ? placeholders into the dialect's. A []int64 or
// []string argument stands for the whole of an "IN (?)".
func (tx *Tx) bind(query string, args []any) (string, []any) {
	if len(args) == 0 {
		return query, nil
	}
	var out strings.Builder
	bound := make([]any, 0, len(args))
	for _, arg := range args {
		before, after, _ := strings.Cut(query, "?")
		piece, values := "?", []any{arg}
		switch arg := arg.(type) {
		case task.Time:
			values[0] = int64(arg)
		case []int64, []string:
			before, after = strings.TrimSuffix(before, "IN ("), after[1:]
			piece, values = tx.store.dialect.list(arg)
		}
		bound = append(bound, values...)
		if tx.traits.numbered {
			piece = strings.Replace(piece, "?", "$"+strconv.Itoa(len(bound)), 1)
		}
		out.WriteString(before)
		out.WriteString(piece)
		query = after
	}
	return out.String() + query, bound
}

// using asks for an index, where the planner needs telling.
func (tx *Tx) using(index string) string {
	return " " + strings.ReplaceAll(tx.traits.indexHint, "%s", index) + " "
}

func (tx *Tx) feedWatchdog() {
	if tx.watchdog != nil {
		tx.watchdog.Reset(tx.statementTimeout)
	}
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.execCount(query, args...)
	return err
}

// execCount returns how many rows the statement matched.
func (tx *Tx) execCount(query string, args ...any) (int64, error) {
	return tx.execRaw(tx.bind(query, args))
}

func (tx *Tx) execRaw(query string, args []any) (int64, error) {
	if err := tx.await(); err != nil {
		return 0, err
	}
	tx.feedWatchdog()
	return affected(tx.conn.ExecContext(tx.ctx, query, args...))
}

func affected(result sql.Result, err error) (n int64, _ error) {
	if err == nil {
		n, err = result.RowsAffected()
	}
	return n, unavailable(err)
}

// rows scans each row into the same variables, and calls visit after each.
func (tx *Tx) rows(query string, args []any, into []any, visit func() error) error {
	if err := tx.await(); err != nil {
		return err
	}
	tx.feedWatchdog()
	query, args = tx.bind(query, args)
	rows, err := tx.conn.QueryContext(tx.ctx, query, args...)
	if err != nil {
		return unavailable(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return unavailable(err)
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return unavailable(rows.Err())
}

// scan reads a query's only row, or returns ErrNotFound.
func (tx *Tx) scan(query string, args []any, into ...any) error {
	missing := ErrNotFound
	err := tx.rows(query, args, into, func() error {
		missing = nil
		return nil
	})
	if err != nil {
		return err
	}
	return missing
}

// collect gathers a query's rows. fields says where in a T each column goes.
func collect[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var all []T
	var row T
	err := tx.rows(query, args, fields(&row), func() error {
		all = append(all, row)
		return nil
	})
	return all, err
}

// column gathers a query's only column.
func column[T any](tx *Tx, query string, args ...any) ([]T, error) {
	return collect(tx, func(value *T) []any { return []any{value} }, query, args...)
}

// batches cuts rows into what one statement may carry.
func batches(rows [][]any) iter.Seq[[][]any] {
	return func(yield func([][]any) bool) {
		start, size := 0, 0
		for i, row := range rows {
			for _, value := range row {
				switch value := value.(type) {
				case string:
					size += len(value)
				case []byte:
					size += len(value)
				}
			}
			if i+1 == len(rows) || i+1-start == batchRows || size >= batchBytes {
				if !yield(rows[start : i+1]) {
					return
				}
				start, size = i+1, 0
			}
		}
	}
}

func (tx *Tx) insert(table string, columns []string, rows [][]any) error {
	for batch := range batches(rows) {
		if err := tx.store.dialect.insert(tx, table, columns, batch); err != nil {
			return fmt.Errorf("write %s: %w", table, err)
		}
	}
	return nil
}

func (tx *Tx) remove(table string, keys []string, rows [][]any) error {
	for batch := range batches(rows) {
		if err := tx.store.dialect.remove(tx, table, keys, batch); err != nil {
			return fmt.Errorf("delete from %s: %w", table, err)
		}
	}
	return nil
}

// where gathers the conditions of a query that filters vary.
type where struct {
	conditions []string
	args       []any
}

func (w *where) and(condition string, args ...any) {
	w.conditions, w.args = append(w.conditions, condition), append(w.args, args...)
}

func (w *where) String() string {
	if len(w.conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.conditions, " AND ")
}
