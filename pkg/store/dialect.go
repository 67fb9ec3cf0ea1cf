package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"
	"time"
)

// dialect is what differs between the databases.
type dialect interface {
	traits() *traits
	// open runs the statements that begin a transaction, then scans a query's only row.
	open(tx *Tx, begin []string, query string, into []any) error
	// list renders "IN (?)" for a []int64 or []string, and returns its arguments.
	list(values any) (sql string, args []any)
	// insert, update and remove write many rows at once, in the fastest way
	// that the database has. Values are int64, string or []byte. They may leave
	// their error to a later statement, or to the commit.
	insert(tx *Tx, table string, columns []string, rows [][]any) error
	// update sets revision and columns in rows of tickrun_states, or fails as contended if one does not pass the guard.
	// Each row starts with the id and revision to match. alike assigns further columns.
	update(tx *Tx, guard string, revision int64, alike string, columns []string, rows [][]any) error
	remove(tx *Tx, table string, keys []string, rows [][]any) error
	// present fails if connections would lead to a database that is no longer there.
	present() error
	// checkServer refuses a server that is too old.
	checkServer(tx *Tx) error
	// awaitTransactions returns when those have ended that began before it.
	awaitTransactions(tx *Tx) error
	// withSchemaLock runs migrate while no other node can, or returns errSchemaBusy.
	withSchemaLock(tx *Tx, migrate func() error) error
	// define runs one statement of a migration, which may have run before.
	define(tx *Tx, statement string) error
	// contended reports whether err means that trying again may work.
	contended(err error) bool
}

// traits are a dialect's fixed words and bounds.
type traits struct {
	begin     map[txMode][]string
	now       string // selects the clock in milliseconds
	hasSchema string // counts the tables named tickrun_settings
	// historySize selects the bytes that the tables of runs and output take.
	historySize string
	// columns selects the table, name, and whether it is a blob and a serial, of each of our columns.
	columns    string
	types      *strings.Replacer
	numbered   bool   // placeholders are $1, $2
	pipelines  bool   // statements may be sent before the last is answered
	forUpdate  string // ends a locking SELECT
	skipLocked string // the same, passing over locked rows
	onConflict string // follows an INSERT keyed by name, before "column = ?"
	indexHint  string // formats an index's name, to follow a table's; may be empty
	// endStalled ends and counts the sessions that the server would leave stalled. It may be empty.
	endStalled string
	// joinInOrder joins two tables, reading the left one first.
	joinInOrder string
	// searchJoin joins tickrun_tasks to their states in a search of names. Left to
	// itself, MariaDB reads every task's rows, which takes 0.5 s among 100,000.
	searchJoin string
	// connectTimeout bounds the wait for a connection and a transaction's start.
	connectTimeout time.Duration
	// statementTimeout is zero unless a network can get in the way.
	statementTimeout time.Duration
}

// stepwise opens a transaction one statement at a time.
type stepwise struct{}

func (stepwise) open(tx *Tx, begin []string, query string, into []any) error {
	for _, statement := range begin {
		if err := tx.exec(statement); err != nil {
			return err
		}
	}
	return tx.scan(query, nil, into...)
}

// serverConnect is how soon a node says that a silent server is away.
const serverConnect = 4 * time.Second

// serverStatementTimeout outlasts the server's own lock timeout.
func serverStatementTimeout(stall time.Duration) time.Duration { return stall + 10*time.Second }

func serverPools(connector driver.Connector, size int, idle time.Duration) pools {
	connector = boundedConnector{connector}
	shared := pool(sql.OpenDB(connector), size-1, idle)
	return pools{read: shared, write: shared, lease: pool(sql.OpenDB(connector), 1, idle)}
}

// boundedConnector is needed because database/sql replaces a broken connection
// with no deadline and one at a time, so one silent host would hold up all others.
type boundedConnector struct{ driver.Connector }

func (c boundedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, serverConnect)
	defer cancel()
	return c.Connector.Connect(ctx)
}

func pool(db *sql.DB, size int, idle time.Duration) *sql.DB {
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	db.SetConnMaxIdleTime(idle)
	return db
}

// each formats every name and joins the results. In the format, %s is the name.
func each(names []string, format, separator string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = strings.ReplaceAll(format, "%s", name)
	}
	return strings.Join(parts, separator)
}

func insertInto(table string, columns []string) string {
	return "INSERT INTO " + table + " (" + strings.Join(columns, ", ") + ")"
}

// stateKeys start each row of a dialect's update.
var stateKeys = []string{"id", "revision"}

func allMatched(matched int64, rows [][]any) error {
	if matched != int64(len(rows)) {
		return errContended
	}
	return nil
}

// unindexed keeps a planner from choosing the index on a column of numbers. It is
// for where a hint cannot: PostgreSQL takes none, and SQLite none for a primary key.
func unindexed(column string) string { return column + " + 0" }
