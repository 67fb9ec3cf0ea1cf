package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tickrun/tickrun/pkg/dburl/pgurl"
)

type postgresDialect struct{ words traits }

// postgresMigrating lets a statement take any time, but not wait long for a
// table, since all who want that table queue behind it.
const postgresMigrating = "; SET LOCAL lock_timeout = '1s'; SELECT set_config(name, '0', true) FROM pg_settings" +
	" WHERE name IN ('statement_timeout', 'transaction_timeout')"

func openPostgres(url string, size int, stall time.Duration) (dialect, pools, error) {
	config, err := pgurl.Postgres(url)
	if err != nil {
		return nil, pools{}, err
	}
	// Settings are local to each transaction, which is all that PgBouncer keeps.
	// The idle timeout is off inside a query, so TCP must notice a client that
	// vanished while sending one, or that stopped reading the result.
	stallLimits := []string{
		"idle_in_transaction_session_timeout", "lock_timeout", "tcp_user_timeout", "tcp_keepalives_idle",
	}
	timeouts := each(stallLimits, fmt.Sprintf("; SET LOCAL %%s = '%dms'", stall.Milliseconds()), "") +
		"; SET LOCAL tcp_keepalives_interval = 1; SET LOCAL jit = off"
	// A burst makes every estimate wrong, so the tick's queries keep to their indexes.
	indexed := each([]string{"seqscan", "bitmapscan", "sort", "hashjoin", "mergejoin"}, "; SET LOCAL enable_%s = off", "")
	const snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	return &postgresDialect{traits{
		begin: map[txMode][]string{
			writing:   {"BEGIN ISOLATION LEVEL READ COMMITTED" + timeouts + indexed},
			migrating: {"BEGIN ISOLATION LEVEL READ COMMITTED" + timeouts + postgresMigrating},
			peeking:   {snapshot + timeouts + indexed},
			reading:   {snapshot + timeouts + "; SET LOCAL plan_cache_mode = force_custom_plan"},
		},
		now:       "SELECT FLOOR(EXTRACT(EPOCH FROM clock_timestamp()) * 1000)::bigint",
		hasSchema: "SELECT COUNT(*) FROM pg_class WHERE relname = 'tickrun_settings' AND pg_table_is_visible(oid)",
		historySize: "SELECT pg_total_relation_size('tickrun_runs') + pg_total_relation_size('tickrun_output') + " +
			"pg_total_relation_size('tickrun_pieces')",
		columns: `SELECT t.relname::text, c.attname::text, c.atttypid = 'bytea'::regtype, c.attidentity <> ''
			FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
			WHERE t.relkind = 'r' AND starts_with(t.relname, 'tickrun_') AND pg_table_is_visible(t.oid)
			ORDER BY c.attnum`,
		endStalled:       endStalled,
		numbered:         true,
		pipelines:        true,
		searchJoin:       "JOIN",
		joinInOrder:      "CROSS JOIN",
		forUpdate:        " FOR UPDATE",
		skipLocked:       " FOR UPDATE SKIP LOCKED",
		onConflict:       "ON CONFLICT (name) DO UPDATE SET",
		connectTimeout:   serverConnect,
		statementTimeout: serverStatementTimeout(stall),
		types: strings.NewReplacer("{id}", "BIGINT", "{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
			"{key}", `TEXT COLLATE "C"`, "{text}", "TEXT", "{blob}", "BYTEA", "{table}", "",
			// Room on each page lets a claim update rows in place.
			"{hot table}", "WITH (fillfactor = 33)"),
	}}, serverPools(postgresConnector(config), size, 5*time.Minute), nil
}

func (d *postgresDialect) traits() *traits { return &d.words }

// open takes one round trip, since PostgreSQL reads several statements from one
// message. That saves 6% of a burst when it is 2 ms away.
func (*postgresDialect) open(tx *Tx, begin []string, query string, into []any) error {
	return unavailable(tx.conn.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn()
		results, err := conn.PgConn().Exec(tx.ctx, strings.Join(append(slices.Clip(begin), query), "; ")).ReadAll()
		if err != nil {
			return err
		}
		last := results[len(results)-1]
		return pgx.ScanRow(conn.TypeMap(), last.FieldDescriptions, last.Rows[0], into...)
	}))
}

func (*postgresDialect) list(values any) (string, []any) { return "= ANY(?)", []any{values} }

func (*postgresDialect) insert(tx *Tx, table string, columns []string, rows [][]any) error {
	query := insertInto(table, columns) + " SELECT " + each(columns, "v.%s", ", ") + " FROM {rows}"
	return sendUnnested(tx, query, columns, rows, nil)
}

func (*postgresDialect) update(
	tx *Tx, guard string, revision int64, alike string, columns []string, rows [][]any,
) error {
	// IS TRUE hides the guard from the planner, which would take running tasks
	// to be rare, and go through all the rows for each.
	query := fmt.Sprintf(`UPDATE tickrun_states s SET %srevision = %d FROM {rows}
		WHERE s.id = v.id AND (s.revision = v.revision AND %s) IS TRUE`,
		alike+each(columns, "%s = v.%s, ", ""), revision, guard)
	columns = slices.Concat(stateKeys, columns)
	if guard != anyStatus {
		// Such rows are locked, so they do match. The server makes sure of it by a
		// division, and the commit need not wait for the count.
		query = fmt.Sprintf("WITH matched AS (%s RETURNING 1) SELECT 1 / (COUNT(*) / %d) FROM matched", query, len(rows))
		return sendUnnested(tx, query, columns, rows, nil)
	}
	err := sendUnnested(tx, query, columns, rows, func(result *pgconn.ResultReader) error {
		tag, err := result.Close()
		return cmp.Or(err, allMatched(tag.RowsAffected(), rows))
	})
	if err == nil {
		tx.pipeline.undecided = true
	}
	return err
}

func (*postgresDialect) remove(tx *Tx, table string, keys []string, rows [][]any) error {
	query := fmt.Sprintf("DELETE FROM %s s USING {rows} WHERE %s", table, each(keys, "s.%s = v.%s", " AND "))
	return sendUnnested(tx, query, keys, rows, nil)
}

func (*postgresDialect) present() error { return nil }

func (*postgresDialect) checkServer(tx *Tx) error {
	var major int
	if err := tx.scan("SELECT current_setting('server_version_num')::int / 10000", nil, &major); err != nil {
		return err
	}
	if major < 12 {
		return fmt.Errorf("the server is PostgreSQL %d, which is too old; use PostgreSQL 12 or later", major)
	}
	return nil
}

func (*postgresDialect) awaitTransactions(tx *Tx) error {
	return tx.exec("LOCK TABLE tickrun_settings IN ACCESS EXCLUSIVE MODE")
}

func (*postgresDialect) withSchemaLock(tx *Tx, migrate func() error) error {
	var taken bool
	if err := tx.scan("SELECT pg_try_advisory_xact_lock(hashtext('tickrun schema'))", nil, &taken); err != nil {
		return err
	}
	if !taken {
		return errSchemaBusy
	}
	return migrate()
}

func (*postgresDialect) define(tx *Tx, statement string) error { return tx.exec(statement) }

func (*postgresDialect) contended(err error) bool {
	const serialization, deadlock, lockTimeout, idleTimeout = "40001", "40P01", "55P03", "25P03"
	const unmatched = "22012" // the division in update
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{serialization, deadlock, lockTimeout, idleTimeout, unmatched}, failure.Code)
}

// postgresCauses is keyed by SQLSTATE, or by its class.
var postgresCauses = map[string]cause{
	"08": unreachable, "57P01": restarting, "57P02": restarting, "57P03": restarting, "53300": crowded,
	"55P03": locked, "57014": silent, "25P03": silent, "25006": readOnly, "53100": diskFull, "58": diskFailing,
	"XX001": damaged, "XX002": damaged, "42P01": damaged, "42703": damaged, "28": denied, "42501": denied,
}

func postgresCause(err error) cause {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		if errors.Is(err, pgconn.ErrReadOnlyConnection) || errors.Is(err, pgconn.ErrStandbyConnection) {
			return readOnly
		}
		return ""
	}
	// PgBouncer gives one code both for a wrong login and for a server that is away.
	wrongLogin := strings.Contains(failure.Message, "authentication") || strings.Contains(failure.Message, "no such")
	if failure.Code == "08P01" && wrongLogin {
		return denied
	}
	return cmp.Or(postgresCauses[failure.Code], postgresCauses[fmt.Sprintf("%.2s", failure.Code)], otherCause)
}
