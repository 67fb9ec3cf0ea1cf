package store

import (
	"cmp"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
)

// postgresPipeline holds the statements that a transaction has sent to PostgreSQL, and
// whose answers it has not read. A failed statement fails all behind it, so
// writes need not wait for one another, nor a commit for them. That makes a burst
// a tenth faster when the database is 2 ms away.
type postgresPipeline struct {
	*pgconn.Pipeline
	conn    *pgx.Conn
	answers []answer
	// undecided means that an answer may yet call off the transaction.
	undecided bool
}

// answer takes the result of one statement. It may be nil.
type answer func(*pgconn.ResultReader) error

// binaryFormat is that of all results, and of arrays.
var binaryFormat = []int16{pgtype.BinaryFormatCode}

// pipe returns the transaction's pipeline, which has the connection until await.
func (tx *Tx) pipe() (*postgresPipeline, error) {
	if tx.pipeline != nil {
		return tx.pipeline, nil
	}
	err := tx.conn.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn()
		tx.pipeline = &postgresPipeline{Pipeline: conn.PgConn().StartPipeline(tx.ctx), conn: conn}
		return nil
	})
	return tx.pipeline, unavailable(err)
}

// send starts a statement with packed arrays or, without types, with values as text.
func (tx *Tx) send(query string, values [][]byte, types []uint32, read answer) error {
	p, err := tx.pipe()
	if err != nil {
		return err
	}
	if types == nil {
		p.SendQueryParams(query, values, nil, nil, binaryFormat)
	} else {
		p.SendPrepare("", query, types)
		// Without this Sync, the idle timeout would be off while the arrays arrive,
		// and a node that is stopped halfway would keep its locks.
		p.SendPipelineSync()
		p.SendQueryPrepared("", values, binaryFormat, binaryFormat)
	}
	p.answers = append(p.answers, read)
	tx.feedWatchdog()
	return unavailable(p.Sync())
}

// sendBehind adds a statement with placeholders to a pipeline that is under way.
func (tx *Tx) sendBehind(query string, args []any, read answer) error {
	query, args = tx.bind(query, args)
	var encoded pgx.ExtendedQueryBuilder
	if err := encoded.Build(tx.pipeline.conn.TypeMap(), nil, args); err != nil {
		return err
	}
	return tx.send(query, encoded.ParamValues, nil, read)
}

// execAhead is exec, but may leave an error to the next statement that waits.
func (tx *Tx) execAhead(query string, args ...any) error {
	if !tx.traits.pipelines {
		return tx.exec(query, args...)
	}
	if _, err := tx.pipe(); err != nil {
		return err
	}
	return tx.sendBehind(query, args, nil)
}

// rowsBehind is rows, in the round trip of what was sent before it. It scans
// as pgx does, which converts less than database/sql.
func (tx *Tx) rowsBehind(query string, args []any, into []any, visit func() error) error {
	if tx.pipeline == nil {
		return tx.rows(query, args, into, visit)
	}
	types := tx.pipeline.conn.TypeMap()
	err := tx.sendBehind(query, args, func(result *pgconn.ResultReader) error {
		_, err := pgx.ForEachRow(pgx.RowsFromResultReader(types, result), into, visit)
		return err
	})
	if err != nil {
		return err
	}
	return tx.await()
}

// await reads all the answers that are due, and returns the first error.
func (tx *Tx) await() error {
	p := tx.pipeline
	if p == nil {
		return nil
	}
	tx.pipeline = nil
	var err error
	for len(p.answers) > 0 && err == nil {
		tx.feedWatchdog()
		err = p.readNext()
	}
	if err = cmp.Or(err, p.Close()); errors.Is(err, ErrUnavailable) {
		return err
	}
	return unavailable(err)
}

func (p *postgresPipeline) readNext() error {
	result, err := p.GetResults()
	reader, isAnswer := result.(*pgconn.ResultReader)
	switch {
	case err == nil && result == nil:
		return errors.New("an answer is missing")
	case !isAnswer:
		return err
	}
	read := p.answers[0]
	p.answers = p.answers[1:]
	if read != nil {
		return read(reader)
	}
	_, err = reader.Close()
	return err
}

// commit also reports whether the transaction may have taken effect despite an error.
func (tx *Tx) commit() (doubtful bool, err error) {
	if tx.pipeline != nil && tx.pipeline.undecided {
		if err := tx.await(); err != nil {
			return false, err
		}
	}
	if tx.pipeline == nil {
		err = tx.exec("COMMIT")
		return err != nil, err
	}
	if err = tx.send("COMMIT", nil, nil, nil); err == nil {
		err = tx.await()
	}
	return err != nil && !refused(err), err
}

// refused reports whether the server answered with an error, and so aborted the
// transaction. Class 08 may come from a pooler that lost the true answer.
func refused(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.SeverityUnlocalized == "ERROR" && !strings.HasPrefix(failure.Code, "08")
}
