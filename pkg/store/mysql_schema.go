package store

import (
	"cmp"
	"crypto/md5" //nolint:gosec // it only shortens a name
	"fmt"
	"strings"
)

func (*mysqlDialect) checkServer(tx *Tx) error {
	var version string
	if err := tx.scan("SELECT VERSION()", nil, &version); err != nil {
		return err
	}
	return checkMySQLVersion(version)
}

// checkMySQLVersion refuses servers that lack SKIP LOCKED.
func checkMySQLVersion(version string) error {
	var major, minor int
	// A proxy may pass on the prefix that MariaDB gives to old clients.
	_, _ = fmt.Sscanf(strings.TrimPrefix(version, "5.5.5-"), "%d.%d", &major, &minor)
	name, tooOld := "MySQL", major < 8
	if strings.Contains(version, "MariaDB") {
		name, tooOld = "MariaDB", major < 10 || major == 10 && minor < 6
	}
	if tooOld && major > 0 {
		return fmt.Errorf("the server is %s %d.%d, which is too old; use MySQL 8, MariaDB 10.6 or later",
			name, major, minor)
	}
	return nil
}

// awaitTransactions changes nothing, but needs the table to itself. Unlike LOCK
// TABLES it takes no further privilege. Like every ALTER, it commits.
func (*mysqlDialect) awaitTransactions(tx *Tx) error {
	if err := tx.exec("ALTER TABLE tickrun_settings COMMENT = ''"); err != nil {
		return err
	}
	return tx.exec("START TRANSACTION")
}

func (*mysqlDialect) withSchemaLock(tx *Tx, migrate func() error) error {
	var database string
	if err := tx.scan("SELECT DATABASE()", nil, &database); err != nil {
		return err
	}
	// Every version takes this name. The server may have no MD5() to work it out.
	name := fmt.Sprintf("%x", md5.Sum([]byte("tickrun."+database))) //nolint:gosec // as above
	var taken bool
	if err := tx.scan("SELECT GET_LOCK(?, 0)", []any{name}, &taken); err != nil {
		return err
	}
	if !taken {
		return errSchemaBusy
	}
	err := migrate()
	if err == nil {
		// The next node must see the progress as soon as it has the lock.
		err = tx.exec("COMMIT")
	}
	return cmp.Or(err, tx.exec("DO RELEASE_LOCK(?)", name))
}

// define makes up for MySQL's lack of partial indexes. A change of a table commits
// before its step is noted, so the errors that a second go gives are no errors.
func (*mysqlDialect) define(tx *Tx, statement string) error {
	const tableExists, unknownColumn, columnExists, indexExists, nothingToDrop = 1050, 1054, 1060, 1061, 1091
	if strings.HasPrefix(statement, "CREATE INDEX") || strings.HasPrefix(statement, "CREATE UNIQUE INDEX") {
		statement, _, _ = strings.Cut(strings.Replace(statement, " IF NOT EXISTS", "", 1), " WHERE ")
	}
	err := tx.exec(statement)
	renamed := isMySQLError(err, unknownColumn) && strings.Contains(statement, " RENAME COLUMN ")
	if renamed || isMySQLError(err, tableExists, columnExists, indexExists, nothingToDrop) {
		return nil
	}
	return err
}
