package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/tickrun/tickrun/pkg/dburl"
)

type mysqlDialect struct{ words traits }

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
		"wait_timeout": seconds, "innodb_lock_wait_timeout": seconds, "net_read_timeout": seconds, "net_write_timeout": seconds,
		"sql_mode": "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'", "autocommit": "1", "time_zone": "'+00:00'",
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
	return &mysqlDialect{traits{
		begin: map[txMode][]string{
			// The default level would lock the gaps between rows as well.
			writing: {"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "START TRANSACTION"},
			reading: snapshot, peeking: snapshot,
		},
		now:         "SELECT CAST(FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000) AS SIGNED)",
		hasSchema:   "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'tickrun_settings'",
		forUpdate:   " FOR UPDATE",
		skipLocked:  " FOR UPDATE SKIP LOCKED",
		onConflict:  "ON DUPLICATE KEY UPDATE",
		indexHint:   "FORCE INDEX (%s)",
		joinInOrder: "STRAIGHT_JOIN",
		connect:     serverConnect,
		patience:    serverPatience(stall),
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
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", table, strings.Join(columns, ", "), row+strings.Repeat(","+row, rows-1))
}

func (*mysqlDialect) insert(tx *Tx, table string, columns []string, rows [][]any) error {
	_, err := tx.execRaw(insertValues(table, columns, len(rows)), slices.Concat(rows...))
	return err
}

// update is an insert of rows that all exist, since an UPDATE with a join goes
// through a table on disk. A row that fails the guard is given a NULL revision,
// which fails the statement.
func (*mysqlDialect) update(tx *Tx, guard, alike string, columns []string, rows [][]any) (int64, error) {
	const nullRefused = 1048
	_, err := tx.execRaw(fmt.Sprintf("%s ON DUPLICATE KEY UPDATE revision = IF(revision = VALUES(revision) AND %s, revision + 1, NULL), %s%s",
		insertValues("tickrun_states", slices.Concat(stateKeys, columns), len(rows)),
		strings.TrimPrefix(guard, "s."), alike, each(columns, "%s = VALUES(%s)", ", ")), slices.Concat(rows...))
	if isMySQLError(err, nullRefused) {
		return 0, nil
	}
	return int64(len(rows)), err
}

func (*mysqlDialect) remove(tx *Tx, table string, keys []string, rows [][]any) error {
	// A join, unlike an IN list, never becomes a scan that waits for others' rows.
	source := "SELECT " + each(keys, "? AS %s", ", ") + strings.Repeat(" UNION ALL SELECT "+each(keys, "?", ","), len(rows)-1)
	_, err := tx.execRaw(fmt.Sprintf("DELETE s FROM (%s) v STRAIGHT_JOIN %s s ON %s", source, table, each(keys, "s.%s = v.%s", " AND ")), slices.Concat(rows...))
	return err
}

// errSchemaBusy means that another node is still migrating.
var errSchemaBusy = fmt.Errorf("%w: another node holds the schema lock", errContended)

func (*mysqlDialect) withSchemaLock(tx *Tx, migrate func() error) error {
	const name = "MD5(CONCAT('tickrun.', DATABASE()))"
	var locked int
	if err := tx.scan("SELECT GET_LOCK("+name+", 8)", nil, &locked); err != nil {
		return err
	}
	if locked != 1 {
		return errSchemaBusy
	}
	err := migrate()
	if err == nil {
		// The next node must see the new version as soon as it has the lock.
		err = tx.exec("COMMIT")
	}
	return errors.Join(err, tx.exec("DO RELEASE_LOCK("+name+")"))
}

// define makes up for MySQL's lack of partial indexes and of IF NOT EXISTS on them.
func (*mysqlDialect) define(tx *Tx, statement string) error {
	const duplicateIndex = 1061
	statement, _, _ = strings.Cut(strings.Replace(statement, "INDEX IF NOT EXISTS", "INDEX", 1), " WHERE ")
	if err := tx.exec(statement); !isMySQLError(err, duplicateIndex) {
		return err
	}
	return nil
}

func (*mysqlDialect) contended(err error) bool {
	const lockTimeout, deadlock = 1205, 1213
	return isMySQLError(err, lockTimeout, deadlock)
}

func isMySQLError(err error, numbers ...uint16) bool {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, failure.Number)
}
