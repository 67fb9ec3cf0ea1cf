package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/tickrun/tickrun/pkg/dburl"
)

type mysqlDialect struct {
	stepwise
	words traits
}

func openMySQL(url string, size int, stall time.Duration) (dialect, pools, error) {
	config, err := dburl.MySQL(url)
	if err != nil {
		return nil, pools{}, err
	}
	config.InterpolateParams = true // one round trip a statement, not three
	config.ClientFoundRows = true   // guards count the rows matched, changed or not
	config.Logger = &mysql.NopLogger{}
	// MySQL has no timeout for idle transactions alone, so wait_timeout ends
	// every idle session, and the pool lets go of them first.
	seconds := strconv.Itoa(int(stall.Seconds()))
	config.Params = map[string]string{
		"wait_timeout": seconds, "innodb_lock_wait_timeout": seconds,
		"net_read_timeout": seconds, "net_write_timeout": seconds,
		// By default the server waits a day or more for a locked table, long after the node has hung up.
		"lock_wait_timeout": seconds,
		"sql_mode":          "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'", "autocommit": "1", "time_zone": "'+00:00'",
	}
	if err := config.Apply(mysql.Charset("utf8mb4", "utf8mb4_bin")); err != nil {
		return nil, pools{}, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, pools{}, err
	}
	snapshot := []string{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION READ ONLY"}
	const table = "ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin"
	return &mysqlDialect{words: traits{
		begin: map[txMode][]string{
			// The default level would lock the gaps between rows as well.
			writing: {"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "START TRANSACTION"},
			reading: snapshot, peeking: snapshot,
			// A statement may take any time, but not wait long for a table, since all
			// who want that table queue behind it. Only MariaDB reads the comment.
			migrating: {
				"SET lock_wait_timeout = 1 /*M!, max_statement_time = 0 */",
				"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", "START TRANSACTION",
			},
		},
		now: "SELECT CAST(FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000) AS SIGNED)",
		hasSchema: `SELECT COUNT(*) FROM information_schema.tables
			WHERE table_schema = DATABASE() AND table_name = 'tickrun_settings'`,
		historySize: `SELECT COALESCE(SUM(data_length + index_length), 0) FROM information_schema.tables
			WHERE table_schema = DATABASE() AND table_name IN ('tickrun_runs', 'tickrun_output', 'tickrun_pieces')`,
		columns: `SELECT c.table_name, c.column_name, c.data_type LIKE '%blob', c.extra LIKE '%auto_increment%'
			FROM information_schema.columns c WHERE c.table_schema = DATABASE() AND c.table_name IN (
				SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()
				AND table_type = 'BASE TABLE' AND table_name LIKE 'tickrun|_%' ESCAPE '|') ORDER BY c.ordinal_position`,
		forUpdate:        " FOR UPDATE",
		skipLocked:       " FOR UPDATE SKIP LOCKED",
		onConflict:       "ON DUPLICATE KEY UPDATE",
		indexHint:        "FORCE INDEX (%s)",
		searchJoin:       "FORCE INDEX (tickrun_tasks_search) STRAIGHT_JOIN",
		joinInOrder:      "STRAIGHT_JOIN",
		connectTimeout:   serverConnect,
		statementTimeout: serverStatementTimeout(stall),
		types: strings.NewReplacer("{id}", "BIGINT", "{serial}", "BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY",
			"{key}", "VARCHAR(255)", "{text}", "MEDIUMTEXT", "{blob}", "MEDIUMBLOB", "{table}", table, "{hot table}", table),
	}}, serverPools(connector, size, stall/2), nil
}

func (d *mysqlDialect) traits() *traits { return &d.words }

func (*mysqlDialect) list(values any) (string, []any) {
	var args []any
	switch values := values.(type) {
	case []int64:
		args = anys(values)
	case []string:
		args = anys(values)
	}
	if len(args) == 0 {
		return "IN (SELECT NULL FROM DUAL WHERE FALSE)", nil
	}
	return "IN (?" + strings.Repeat(", ?", len(args)-1) + ")", args
}

func anys[T any](values []T) []any {
	boxed := make([]any, len(values))
	for i, value := range values {
		boxed[i] = value
	}
	return boxed
}

func insertValues(table string, columns []string, rows int) string {
	row := "(" + each(columns, "?", ",") + ")"
	return insertInto(table, columns) + " VALUES " + row + strings.Repeat(","+row, rows-1)
}

func (*mysqlDialect) insert(tx *Tx, table string, columns []string, rows [][]any) error {
	_, err := tx.execRaw(insertValues(table, columns, len(rows)), slices.Concat(rows...))
	return err
}

// update is an insert of rows that all exist, since an UPDATE with a join goes
// through a table on disk. A row that fails the guard is given a NULL revision,
// which fails the statement.
func (*mysqlDialect) update(
	tx *Tx, guard string, revision int64, alike string, columns []string, rows [][]any,
) error {
	const nullRefused = 1048
	query := insertValues("tickrun_states", slices.Concat(stateKeys, columns), len(rows)) +
		fmt.Sprintf(" ON DUPLICATE KEY UPDATE revision = IF(revision = VALUES(revision) AND %s, %d, NULL), ",
			strings.TrimPrefix(guard, "s."), revision) +
		alike + each(columns, "%s = VALUES(%s)", ", ")
	_, err := tx.execRaw(query, slices.Concat(rows...))
	if isMySQLError(err, nullRefused) {
		return errContended
	}
	return err
}

func (*mysqlDialect) remove(tx *Tx, table string, keys []string, rows [][]any) error {
	// A join, unlike an IN list, never becomes a scan that waits for others' rows.
	source := "SELECT " + each(keys, "? AS %s", ", ") +
		strings.Repeat(" UNION ALL SELECT "+each(keys, "?", ","), len(rows)-1)
	query := fmt.Sprintf("DELETE s FROM (%s) v STRAIGHT_JOIN %s s ON %s",
		source, table, each(keys, "s.%s = v.%s", " AND "))
	_, err := tx.execRaw(query, slices.Concat(rows...))
	return err
}

func (*mysqlDialect) present() error { return nil }

func (*mysqlDialect) contended(err error) bool {
	const lockTimeout, deadlock = 1205, 1213
	return isMySQLError(err, lockTimeout, deadlock)
}

func isMySQLError(err error, numbers ...uint16) bool {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, failure.Number)
}

var mysqlCauses = map[uint16]cause{
	1053: restarting, 1927: restarting, 1040: crowded, 1203: crowded, 1226: crowded, 1205: locked,
	1290: readOnly, 1792: readOnly, 1836: readOnly, 1021: diskFull, 1114: diskFull, 1030: diskFailing,
	1054: damaged, 1146: damaged, 1712: damaged, 1877: damaged, 1932: damaged, 1044: denied, 1045: denied, 1142: denied,
}

func mysqlCause(err error) cause {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return ""
	}
	return cmp.Or(mysqlCauses[failure.Number], otherCause)
}
