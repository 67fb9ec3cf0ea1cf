package databases

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"strings"
)

// message is one unit of what a client sends.
type message struct {
	bytes []byte
	query []byte // its SQL, if it is a plain query or an unnamed statement; a commit is either
	head  []byte // the first of its parts, if it has several
}

func (m message) isCommit() bool {
	return bytes.EqualFold(bytes.Trim(m.query, "; \x00"), []byte("commit"))
}

// readPostgres reads the messages of an extended query as one, up to its Sync, since
// they are sent together.
func readPostgres(r *bufio.Reader) (message, error) {
	const parseBindDescribeExecute = "PBDE"
	var whole message
	for {
		m, err := readPostgresMessage(r)
		if whole.bytes == nil {
			whole = m
		} else {
			if whole.head == nil {
				whole.head = whole.bytes
			}
			whole.bytes = append(whole.bytes, m.bytes...)
		}
		if err != nil || strings.IndexByte(parseBindDescribeExecute, m.bytes[0]) < 0 {
			return whole, err
		}
	}
}

// readPostgresMessage reads a type, a length that counts itself, and a body. The
// messages that open a connection have no type, so they begin with a zero.
func readPostgresMessage(r *bufio.Reader) (message, error) {
	header, err := r.Peek(5)
	if err != nil {
		return message{}, err
	}
	size := binary.BigEndian.Uint32(header)
	if header[0] != 0 {
		size = 1 + binary.BigEndian.Uint32(header[1:])
	}
	m, err := readMessage(r, size, header[0] == 'Q')
	if err == nil && m.bytes[0] == 'P' && m.bytes[5] == 0 {
		m.query, _, _ = bytes.Cut(m.bytes[6:], []byte{0})
	}
	return m, err
}

// readMySQL reads three bytes of length, a sequence number and a body. A
// command has the number 0, and its first byte says which it is.
func readMySQL(r *bufio.Reader) (message, error) {
	const comQuery = 3
	header, err := r.Peek(4)
	if err != nil {
		return message{}, err
	}
	isCommand := header[3] == 0
	m, err := readMessage(r, 4+binary.LittleEndian.Uint32(header)&0xffffff, isCommand)
	if m.query != nil && m.bytes[4] != comQuery {
		m.query = nil
	}
	return m, err
}

// In both protocols a query's text begins at the sixth byte.
func readMessage(r io.Reader, size uint32, isQuery bool) (message, error) {
	m := message{bytes: make([]byte, size)}
	if isQuery && size > 5 {
		m.query = m.bytes[5:]
	}
	_, err := io.ReadFull(r, m.bytes)
	return m, err
}
