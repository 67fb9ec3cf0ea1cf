package store

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"
)

// mostUnanswered keeps a long copy or apply from going on far past an error.
const mostUnanswered = 16

// sendUnnested starts a statement in which {rows} is a table v, sent as one array
// for each column. It packs the arrays itself, into a buffer that it reuses, which
// saves 3% of a burst's processor time, and a third of the store's garbage.
func sendUnnested(tx *Tx, query string, columns []string, rows [][]any, read answer) error {
	if p := tx.pipeline; p != nil && len(p.answers) >= mostUnanswered {
		if err := tx.await(); err != nil {
			return err
		}
	}
	buffer := arrayBuffers.Get().(*[]byte)
	defer arrayBuffers.Put(buffer)
	packed := (*buffer)[:0]
	type array struct {
		name  string
		kind  uint32
		bytes []byte
	}
	arrays := make([]array, len(columns))
	for i, name := range columns {
		start := len(packed)
		packed, arrays[i].kind = appendArray(packed, rows, i)
		arrays[i].name, arrays[i].bytes = name, packed[start:]
	}
	*buffer = packed
	// pgx copies them into a buffer that grows with each.
	slices.SortStableFunc(arrays, func(a, b array) int { return len(a.bytes) - len(b.bytes) })
	values, types, unnests := make([][]byte, len(arrays)), make([]uint32, len(arrays)), make([]string, len(arrays))
	for i, a := range arrays {
		values[i], types[i], unnests[i] = a.bytes, a.kind, fmt.Sprintf("unnest($%d) AS %s", i+1, a.name)
	}
	// In a select list the arrays stream; in FROM each would be stored first.
	query = strings.Replace(query, "{rows}", "(SELECT "+strings.Join(unnests, ", ")+") v", 1)
	return tx.send(query, values, types, read)
}

var arrayBuffers = sync.Pool{New: func() any { return new([]byte) }}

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
