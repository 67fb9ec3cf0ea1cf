package store

import "time"

// endStalled ends our user's sessions that hold a lock on one of our tables, and
// wait for the rest of a query. PostgreSQL runs no timeout between its messages, and
// a TCP proxy that has lost the client answers keepalives for ever. COPY is no query
// of ours, but may be a restore's.
const endStalled = `SELECT COUNT(*) FILTER (WHERE pg_terminate_backend(a.pid)) FROM pg_stat_activity a
	WHERE a.state = 'active' AND a.wait_event = 'ClientRead' AND a.query !~* '^\s*copy'
	AND a.query_start < clock_timestamp() - ?::bigint * interval '1 millisecond'
	AND a.datname = current_database() AND a.usename = session_user
	AND EXISTS (SELECT FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
		WHERE l.pid = a.pid AND starts_with(c.relname, 'tickrun_') AND pg_table_is_visible(c.oid))`

// endStalledSessions looks at most once a second, as each manual run sweeps too.
func (tx *Tx) endStalledSessions() (ended int, err error) {
	s := tx.store
	if tx.traits.endStalled == "" {
		return 0, nil
	}
	if last := s.lookedForStalled.Load(); last != nil && time.Since(*last) < time.Second {
		return 0, nil
	}
	s.lookedForStalled.Store(new(time.Now()))
	err = tx.scan(tx.traits.endStalled, []any{s.stall().Milliseconds()}, &ended)
	if postgresCause(err) == denied {
		return 0, nil // every role may do this, unless an administrator has revoked it
	}
	return ended, err
}
