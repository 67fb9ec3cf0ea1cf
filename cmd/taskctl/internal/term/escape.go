package term

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escape spells out whatever could move a terminal's cursor, change its state
// or reorder its text. Tabs and line ends stay. JSON stays JSON, since it has
// already escaped everything that would become \xNN.
func escape(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	var out strings.Builder
	out.Grow(len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n' || r == '\t':
			out.WriteRune(r)
		case r == '\r':
			out.WriteString(`\r`)
		case r < ' ' || r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// oneLine keeps a cell within its column and its row.
var oneLine = strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`)

// Relay passes a run's output to a stream, piece by piece.
type Relay struct {
	to      *Stream
	held    []byte // the start of a character or of a CRLF, until its rest comes
	midLine bool
}

// Relay returns a relay to s. Close it after the last piece.
func (s *Stream) Relay() *Relay { return &Relay{to: s} }

// Write passes on the next piece, which may end anywhere.
func (r *Relay) Write(piece []byte) (int, error) {
	if !r.to.tty {
		r.to.write(string(piece))
		return len(piece), r.to.err
	}
	data := append(r.held, piece...)
	whole := wholePrefix(data)
	r.held = data[whole:]
	r.show(data[:whole])
	return len(piece), r.to.err
}

// Close shows what was held back, and on a terminal ends the last line.
func (r *Relay) Close() {
	r.show(r.held)
	if r.midLine {
		r.to.write("\n")
	}
	r.held, r.midLine = nil, false
}

func (r *Relay) show(data []byte) {
	if len(data) > 0 {
		r.midLine = data[len(data)-1] != '\n'
		r.to.write(escape(string(data)))
	}
}

// wholePrefix returns how much of data no later byte can change the look of.
func wholePrefix(data []byte) int {
	for start := len(data) - 1; start >= max(0, len(data)-utf8.UTFMax); start-- {
		if rest := data[start:]; utf8.RuneStart(rest[0]) && !utf8.FullRune(rest) || string(rest) == "\r" {
			return start
		}
	}
	return len(data)
}
