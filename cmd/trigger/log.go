package main

import (
	"bufio"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/lmittmann/tint"
	"golang.org/x/term"
)

// flushAfter is the longest that a line waits for others to share its write.
const flushAfter = 20 * time.Millisecond

// newLog logs to standard error: for people on a terminal, otherwise as JSON.
func newLog(level slog.Level) (*slog.Logger, *logOutput) {
	// A log reader that goes away must not take the runs with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	out := &logOutput{buffer: bufio.NewWriterSize(os.Stderr, 64<<10)}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return slog.New(terminalHandler(out, level)), out
	}
	return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})), out
}

func terminalHandler(out io.Writer, level slog.Level) slog.Handler {
	return tint.NewTextHandler(out, &tint.Options{
		Level: level, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != "",
		// tint quotes every control character but this one.
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if text := a.Value.String(); strings.Contains(text, "\x1b") {
				return slog.String(a.Key, strings.ReplaceAll(text, "\x1b", "^["))
			}
			return a
		},
	})
}

// logOutput spares a burst one system call for each run.
type logOutput struct {
	mu     sync.Mutex
	buffer *bufio.Writer
}

func (w *logOutput) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(line) > w.buffer.Available() {
		w.flushLocked() // whole lines only
	}
	if w.buffer.Buffered() == 0 {
		time.AfterFunc(flushAfter, w.flush)
	}
	return w.buffer.Write(line)
}

func (w *logOutput) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flushLocked()
}

func (w *logOutput) flushLocked() {
	if w.buffer.Flush() != nil {
		w.buffer.Reset(os.Stderr) // a full disk may pass; the buffer's error would not
	}
}

// Stalled is always false, since Write waits for the reader.
func (w *logOutput) Stalled() bool { return false }

// Dropped is always zero, for the same reason.
func (w *logOutput) Dropped() int64 { return 0 }
