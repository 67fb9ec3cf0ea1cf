package store

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"io"
	"net"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

// cause is why a database fails, in words that name no address, account or data.
type cause string

const (
	unreachable cause = "it cannot be reached"
	silent      cause = "it did not answer in time"
	unanswered  cause = "a write got no answer in time, so it is locked, overloaded or out of reach"
	restarting  cause = "its server is starting or shutting down"
	crowded     cause = "its server has no connection to spare"
	locked      cause = "another session holds a lock on it, as a backup may"
	contention  cause = "another node got in the way"
	readOnly    cause = "it is read-only, or a standby"
	notWritable cause = "its file is read-only, or cannot be opened"
	diskFull    cause = "its disk is full"
	diskFailing cause = "its disk fails or is full"
	damaged     cause = "it is damaged, or lacks a table or a column"
	denied      cause = "it refuses this node's login or rights"
	fileGone    cause = "its file was deleted or replaced; put it back, or restart the node"
	otherCause  cause = "it refused a login or a statement"
)

func (c cause) Error() string { return string(c) }

var lostConnection = []error{io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, mysql.ErrInvalidConn, pgconn.ErrConnClosed}

func causeOf(err error) cause {
	// What a server said counts for more than another host's silence.
	if said := cmp.Or(postgresCause(err), mysqlCause(err), sqliteCause(err)); said != "" {
		return said
	}
	if known, ok := errors.AsType[cause](err); ok {
		return known
	}
	// A TLS alert is the server's refusal, though it comes as a network error.
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "remote error" {
		return denied
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return unreachable
	}
	for _, lost := range lostConnection {
		if errors.Is(err, lost) {
			return unreachable
		}
	}
	return otherCause
}

// IsTemporary reports whether err is a state of the database that may pass by
// itself, unlike a wrong password or a missing database.
func IsTemporary(err error) bool {
	if !errors.Is(err, ErrUnavailable) {
		return false
	}
	switch causeOf(err) {
	case unreachable, silent, restarting, crowded, locked, contention, readOnly:
		return true
	default:
		return false
	}
}

// Public words an error of the database so that anybody may see it. The result
// unwraps to the error itself, which is for the log.
func Public(err error) error {
	if !errors.Is(err, ErrUnavailable) {
		return err
	}
	return publicError{err}
}

type publicError struct{ error }

func (e publicError) Error() string { return ErrUnavailable.Error() + ": " + causeOf(e.error).Error() }

func (e publicError) Unwrap() error { return e.error }
