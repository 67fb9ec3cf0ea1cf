// Package term writes for two kinds of reader. A person at a terminal gets
// headers, colour and relative times, and no byte of users' text can steer
// that terminal. A pipe gets bare rows, RFC 3339 and the bytes as they are.
package term

import (
	"bufio"
	"fmt"
	"io"
	"os"

	xterm "golang.org/x/term"
)

// Stream is standard output or standard error.
type Stream struct {
	w     io.Writer
	tty   bool
	color bool
	width int // in cells; 0 if unknown
	err   error
}

// NewStream finds out what reads from file.
func NewStream(file *os.File) *Stream {
	s := &Stream{w: file, tty: isTerminal(file)}
	if s.tty {
		s.width, _, _ = xterm.GetSize(int(file.Fd()))
		s.color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableEscapes(file)
	}
	return s
}

func isTerminal(file *os.File) bool { return xterm.IsTerminal(int(file.Fd())) }

// IsTerminal reports whether a person reads the stream.
func (s *Stream) IsTerminal() bool { return s.tty }

// Err returns the first error that a write met, such as a full disk.
func (s *Stream) Err() error { return s.err }

func (s *Stream) write(text string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.w, text)
	}
}

// Batch gathers what body writes, so that a long list is not a system call a line.
func (s *Stream) Batch(body func()) {
	direct, buffered := s.w, bufio.NewWriter(s.w)
	s.w = buffered
	body()
	s.w = direct
	if s.err == nil {
		s.err = buffered.Flush()
	}
}

// Printf is fmt.Fprintf, except that on a terminal the control characters of
// string and error arguments are shown as text, and Text arguments are coloured.
func (s *Stream) Printf(format string, args ...any) {
	shown := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case Text:
			shown[i] = s.paint(arg.Color, s.safe(arg.Plain))
		case string:
			shown[i] = s.safe(arg)
		case error:
			shown[i] = s.safe(arg.Error())
		default:
			shown[i] = arg
		}
	}
	s.write(fmt.Sprintf(format, shown...))
}

func (s *Stream) safe(text string) string {
	if !s.tty {
		return text
	}
	return escape(text)
}

// Color is the parameter of an ANSI "select graphic rendition" sequence.
type Color string

// The colours. They are the terminal's own, so they suit light and dark themes.
const (
	Bold   Color = "1"
	Dim    Color = "2"
	Red    Color = "31"
	Green  Color = "32"
	Yellow Color = "33"
	Cyan   Color = "36"
)

// Text is text with the colour that it has on a terminal.
type Text struct {
	Plain string
	Color Color
}

// Plain returns text without a colour.
func Plain(text string) Text { return Text{Plain: text} }

// Text returns text in this colour.
func (c Color) Text(text string) Text { return Text{Plain: text, Color: c} }

func (s *Stream) paint(color Color, text string) string {
	if !s.color || color == "" || text == "" {
		return text
	}
	return "\x1b[" + string(color) + "m" + text + "\x1b[0m"
}
