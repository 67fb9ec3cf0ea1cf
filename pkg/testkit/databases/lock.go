package databases

import (
	"context"
	"database/sql"
	"strings"
)

// LockTables blocks every write to a database, and no read, until unlock. It
// takes SQLite's write lock, or locks all tables as a plain mysqldump does.
// Among busy writers it can lose a deadlock, and may then be called again.
func LockTables(ctx context.Context, url string) (unlock func(), err error) {
	db, err := Open(url)
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		db.Close()
		return nil, err
	}
	// The locks go with the connection.
	unlock = func() {
		conn.Close()
		db.Close()
	}
	if err := lockTables(ctx, conn, url); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func lockTables(ctx context.Context, conn *sql.Conn, url string) error {
	if isSQLite(url) {
		_, err := conn.ExecContext(ctx, "BEGIN IMMEDIATE")
		return err
	}
	list := "SELECT STRING_AGG(tablename, ',') FROM pg_tables WHERE schemaname = current_schema()"
	if isMySQL(url) {
		list = "SELECT GROUP_CONCAT(table_name) FROM information_schema.tables WHERE table_schema = DATABASE()"
	}
	var tables string
	if err := conn.QueryRowContext(ctx, list).Scan(&tables); err != nil {
		return err
	}
	lock := "BEGIN; LOCK TABLE " + tables + " IN EXCLUSIVE MODE"
	if isMySQL(url) {
		lock = "LOCK TABLES " + strings.ReplaceAll(tables, ",", " READ LOCAL, ") + " READ LOCAL"
	}
	_, err := conn.ExecContext(ctx, lock)
	return err
}
