package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
)

// execUnnested runs a statement in which {rows} is a table v, sent as one array
// for each column. It packs the arrays itself, into a buffer that it reuses, which
// saves 3% of a burst's processor time, and a third of the store's garbage.
func execUnnested(tx *Tx, query string, columns []string, rows [][]any) (changed int64, err error) {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	packed := (*buffer)[:0]
	arrays := make([][]byte, len(columns))
	types := make([]uint32, len(columns))
	unnests := make([]string, len(columns))
	for i, name := range columns {
		start := len(packed)
		packed, types[i] = appendArray(packed, rows, i)
		arrays[i], unnests[i] = packed[start:], fmt.Sprintf("unnest($%d) AS %s", i+1, name)
	}
	*buffer = packed
	// In a select list the arrays stream; in FROM each would be stored first.
	query = strings.Replace(query, "{rows}", "(SELECT "+strings.Join(unnests, ", ")+") v", 1)

	tx.feedWatchdog()
	err = tx.conn.Raw(func(conn any) error {
		pipeline := conn.(*stdlib.Conn).Conn().PgConn().StartPipeline(tx.ctx)
		pipeline.SendPrepare("", query, types)
		// Without this Sync, the idle timeout would be off while the arrays arrive,
		// and a node that is stopped halfway would keep its locks.
		pipeline.SendPipelineSync()
		pipeline.SendQueryPrepared("", arrays, []int16{pgtype.BinaryFormatCode}, nil)
		err := pipeline.Sync()
		if err == nil {
			changed, err = rowsAffected(pipeline)
		}
		return cmp.Or(err, pipeline.Close())
	})
	return changed, unavailable(err)
}

// rowsAffected reads all of a pipeline's results, of which one is a statement's.
func rowsAffected(pipeline *pgconn.Pipeline) (changed int64, err error) {
	for {
		result, err := pipeline.GetResults()
		if result == nil || err != nil {
			return changed, err
		}
		if reader, ok := result.(*pgconn.ResultReader); ok {
			tag, err := reader.Close()
			if err != nil {
				return 0, err
			}
			changed = tag.RowsAffected()
		}
	}
}

// appendArray appends one column in PostgreSQL's binary format, and returns its type.
func appendArray(packed []byte, rows [][]any, column int) ([]byte, uint32) {
	var element, array uint32 = pgtype.ByteaOID, pgtype.ByteaArrayOID
	switch rows[0][column].(type) {
	case int64:
		element, array = pgtype.Int8OID, pgtype.Int8ArrayOID
	case string:
		element, array = pgtype.TextOID, pgtype.TextArrayOID
	}
	const dimensions, hasNulls, firstIndex = 1, 0, 1
	wire := binary.BigEndian
	for _, word := range []uint32{dimensions, hasNulls, element, uint32(len(rows)), firstIndex} {
		packed = wire.AppendUint32(packed, word)
	}
	for _, row := range rows {
		switch value := row[column].(type) {
		case int64:
			packed = wire.AppendUint64(wire.AppendUint32(packed, 8), uint64(value))
		case string:
			packed = append(wire.AppendUint32(packed, uint32(len(value))), value...)
		case []byte:
			packed = append(wire.AppendUint32(packed, uint32(len(value))), value...)
		}
	}
	return packed, array
}
