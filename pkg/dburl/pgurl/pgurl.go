// Package pgurl is dburl for PostgreSQL. It stands apart because taskctl needs
// dburl and has no use for pgx.
package pgurl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tickrun/tickrun/pkg/dburl"
)

// Postgres reads postgres://user:password@host:port/name, with the options and
// PG* variables that pgx knows, such as sslmode and host=/socket/folder.
func Postgres(raw string) (*pgx.ConnConfig, error) {
	parts, err := dburl.Split(raw)
	if err != nil {
		return nil, err
	}
	if parts.Scheme != "postgres" && parts.Scheme != "postgresql" {
		return nil, errors.New("database URL: want postgres://user:password@host:port/name")
	}
	config, err := pgx.ParseConfig(parts.Address() + "?" + parts.Options)
	if err != nil {
		return nil, explain(err, parts)
	}
	// The server quotes a setting that it does not know, and one that follows
	// a password may be that password's tail.
	afterPassword := false
	for option := range strings.SplitSeq(parts.Options, "&") {
		name, _, _ := strings.Cut(option, "=")
		if _, forServer := config.RuntimeParams[name]; forServer && afterPassword {
			return nil, errors.New("database URL: a server setting follows the password option; " +
				"put the password last; " + dburl.Escaping)
		}
		afterPassword = afterPassword || dburl.Parts{Options: option}.HasPasswordOption()
	}
	return config, nil
}

// explain gives pgx's reason without the URL, which pgx quotes and masks only
// as well as it can. It wraps nothing, as pgx's error holds the URL unmasked.
func explain(err error, parts dburl.Parts) error {
	var parseErr *pgconn.ParseConfigError
	if parts.HasPasswordOption() || !errors.As(err, &parseErr) {
		return errors.New("database URL: an option is wrong, and is not shown because a password is among them; " +
			dburl.Escaping)
	}
	parseErr.ConnString = ""
	return fmt.Errorf("database URL: %s", strings.TrimPrefix(parseErr.Error(), "cannot parse ``: "))
}
