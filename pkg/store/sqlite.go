package store

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

type sqliteDialect struct {
	stepwise
	path string
	file fs.FileInfo // what the path led to at the start
}

var sqliteTraits = traits{
	// One writer at a time holds the whole file, so no row needs a lock.
	begin: map[txMode][]string{
		writing: {"BEGIN IMMEDIATE"}, migrating: {"BEGIN IMMEDIATE"}, reading: {"BEGIN"}, peeking: {"BEGIN"},
	},
	// To size one table, SQLite would read all of it. So this is all that the file holds.
	historySize: "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, " +
		"pragma_page_size",
	columns: `SELECT t.name, c.name, c.type = 'BLOB', c.pk = 1 AND t.sql LIKE '%AUTOINCREMENT%'
		FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name GLOB 'tickrun_*' ORDER BY c.cid`,
	now:            "SELECT CAST(ROUND(unixepoch('subsec') * 1000) AS INTEGER)",
	hasSchema:      "SELECT COUNT(*) FROM sqlite_schema WHERE name = 'tickrun_settings'",
	onConflict:     "ON CONFLICT (name) DO UPDATE SET",
	indexHint:      "INDEXED BY %s",
	searchJoin:     "INDEXED BY tickrun_tasks_search CROSS JOIN",
	joinInOrder:    "CROSS JOIN",
	connectTimeout: time.Minute,
	types: strings.NewReplacer("{id}", "INTEGER", "{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT",
		"{key}", "TEXT", "{text}", "TEXT", "{blob}", "BLOB", "{table}", "", "{hot table}", ""),
}

func openSQLite(path string, size int) (dialect, pools, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = createPrivate(path)
	}
	d := sqliteDialect{path: path}
	if err == nil {
		d.file, err = os.Stat(path)
	}
	if err != nil {
		return nil, pools{}, fmt.Errorf("create database: %w", err)
	}
	open := func(size int, pragmas ...string) (*sql.DB, error) {
		always := []string{"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)"}
		query := url.Values{"_pragma": append(always, pragmas...)}
		query.Set("mode", "rw") // a file that is deleted must not come back empty
		db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String())
		if err != nil {
			return nil, err
		}
		return pool(db, size, 0), nil
	}
	// Writers queue for one connection instead of polling for the file's lock.
	write, err := open(1, "cache_size(-4000)", "journal_size_limit(67108864)")
	if err != nil {
		return nil, pools{}, err
	}
	read, err := open(size - 1)
	return d, pools{read: read, write: write, lease: write}, err
}

// createPrivate makes a new database readable by its owner alone. SQLite gives
// its side files the same mode. An existing file is never opened here: closing
// it would drop this process's locks on it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		return file.Close()
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return os.Chmod(path, 0o600)
	}
	return err
}

func (sqliteDialect) traits() *traits { return &sqliteTraits }

func (sqliteDialect) list(values any) (string, []any) {
	return "IN (SELECT value FROM json_each(?))", []any{encode(values)}
}

func (d sqliteDialect) insert(tx *Tx, table string, columns []string, rows [][]any) error {
	_, err := d.repeat(tx, insertInto(table, columns)+" VALUES ("+each(columns, "?", ", ")+")", rows)
	return err
}

func (d sqliteDialect) update(
	tx *Tx, guard string, revision int64, alike string, columns []string, rows [][]any,
) error {
	assignments := alike
	for i, name := range columns {
		assignments += fmt.Sprintf("%s = ?%d, ", name, len(stateKeys)+i+1)
	}
	query := fmt.Sprintf("UPDATE tickrun_states AS s SET %srevision = %d WHERE id = ?1 AND revision = ?2 AND %s",
		assignments, revision, guard)
	matched, err := d.repeat(tx, query, rows)
	return cmp.Or(err, allMatched(matched, rows))
}

func (d sqliteDialect) remove(tx *Tx, table string, keys []string, rows [][]any) error {
	_, err := d.repeat(tx, fmt.Sprintf("DELETE FROM %s WHERE %s", table, each(keys, "%s = ?", " AND ")), rows)
	return err
}

// repeat runs one prepared statement for each row: there is no round trip to save.
func (sqliteDialect) repeat(tx *Tx, query string, rows [][]any) (changed int64, err error) {
	statement, err := tx.conn.PrepareContext(tx.ctx, query)
	if err != nil {
		return 0, unavailable(err)
	}
	defer statement.Close()
	for _, row := range rows {
		n, err := affected(statement.ExecContext(tx.ctx, row...))
		if err != nil {
			return 0, err
		}
		changed += n
	}
	return changed, nil
}

// present is needed because SQLite goes on writing to a file that has lost its name.
func (d sqliteDialect) present() error {
	file, err := os.Stat(d.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(file, d.file) {
		return fileGone
	}
	return nil
}

func (sqliteDialect) checkServer(*Tx) error { return nil }

// awaitTransactions has nothing to wait for, since this is the only writer.
func (sqliteDialect) awaitTransactions(*Tx) error { return nil }

func (sqliteDialect) withSchemaLock(_ *Tx, migrate func() error) error { return migrate() }

func (sqliteDialect) define(tx *Tx, statement string) error { return tx.exec(statement) }

func (sqliteDialect) contended(err error) bool { return sqliteCause(err) == locked }

var sqliteCauses = map[int]cause{
	sqlite3.SQLITE_BUSY: locked, sqlite3.SQLITE_FULL: diskFull, sqlite3.SQLITE_IOERR: diskFailing,
	sqlite3.SQLITE_CORRUPT: damaged, sqlite3.SQLITE_NOTADB: damaged,
	sqlite3.SQLITE_READONLY: notWritable, sqlite3.SQLITE_CANTOPEN: notWritable,
}

func sqliteCause(err error) cause {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return ""
	}
	return cmp.Or(sqliteCauses[failure.Code()&0xff], otherCause)
}
