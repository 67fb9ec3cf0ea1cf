package databases

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // for Open

	"github.com/tickrun/tickrun/pkg/dburl"
	"github.com/tickrun/tickrun/pkg/dburl/pgurl"
)

const (
	// patience is far more than any step needs, so that a busy machine fails no test.
	patience = 3 * time.Minute
	// A connection that a test left in a transaction holds up a drop for ever.
	dropPatience = 10 * time.Second
)

// Open connects to a postgres:// or mysql:// URL or a SQLite file, for a test's own SQL.
func Open(url string) (*sql.DB, error) {
	if isSQLite(url) {
		return sql.Open("sqlite", fmt.Sprintf("%s?_pragma=busy_timeout(%d)", url, patience.Milliseconds()))
	}
	if !isMySQL(url) {
		config, err := pgurl.Postgres(url)
		if err != nil {
			return nil, err
		}
		return stdlib.OpenDB(*config), nil
	}
	config, err := dburl.MySQL(url)
	if err != nil {
		return nil, err
	}
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func isSQLite(url string) bool { return !strings.Contains(url, "://") }

func isMySQL(url string) bool { return strings.HasPrefix(url, "mysql://") }

func execute(url, statement string, limit time.Duration) error {
	db, err := Open(url)
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	if _, err := db.ExecContext(ctx, statement); err != nil {
		return fmt.Errorf("%s on %s: %w", statement, dburl.Redact(url), err)
	}
	return nil
}

// query reads the one row that a statement returns.
func query(url, statement string, into ...any) error {
	db, err := Open(url)
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := db.QueryRowContext(ctx, statement).Scan(into...); err != nil {
		return fmt.Errorf("%s on %s: %w", statement, dburl.Redact(url), err)
	}
	return nil
}

// awaitTrue repeats a query until it returns true.
func awaitTrue(url, condition string) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var holds bool
		if err := query(url, condition, &holds); err != nil || holds {
			return err
		}
	}
	return fmt.Errorf("%s on %s stays false", condition, dburl.Redact(url))
}

func createDatabase(serverURL string) (string, error) {
	name := "tickrun_test_" + strings.ToLower(rand.Text()[:12])
	settings := " TEMPLATE template0"
	if isMySQL(serverURL) {
		settings = " CHARACTER SET latin1"
	}
	if err := execute(serverURL, "CREATE DATABASE "+name+settings, patience); err != nil {
		return "", err
	}
	return rewrite(serverURL, func(p *dburl.Parts) { p.Name = name }), nil
}

func dropDatabase(serverURL, url string) error {
	parts, err := dburl.Split(url)
	if err != nil {
		return err
	}
	statement := "DROP DATABASE " + parts.Name
	if !isMySQL(url) {
		statement += " WITH (FORCE)"
	}
	return execute(serverURL, statement, dropPatience)
}

// rewrite changes a URL that is known to be good.
func rewrite(url string, change func(*dburl.Parts)) string {
	parts, err := dburl.Split(url)
	if err != nil {
		panic(err)
	}
	change(&parts)
	return strings.TrimSuffix(parts.Address()+"?"+parts.Options, "?")
}

// plainURL is the same database at another address, without TLS.
func plainURL(url, address string) string {
	return rewrite(url, func(p *dburl.Parts) {
		p.Host, p.Options = address, "sslmode=disable"
		if isMySQL(url) {
			p.Options = "tls=false"
		}
	})
}
