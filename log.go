package tickrun

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tickrun/tickrun/pkg/engine"
)

const (
	maxQueuedLines = 50_000
	// logStall is how long one line may take before health hears of it.
	logStall = 5 * time.Second
	// flushPatience is how long a node that closes waits for its last lines.
	flushPatience = 2 * time.Second
	// A new reason to wait is logged once in logChange, and the same one once in logRepeat.
	logChange, logRepeat = time.Second, 30 * time.Second
)

// neverBlocking puts a queue before a log, since whatever renews a lease also
// logs. A handler that is an engine.LogOutput has one of its own.
func neverBlocking(log *slog.Logger) *slog.Logger {
	if _, queued := log.Handler().(engine.LogOutput); queued {
		return log
	}
	return slog.New(queuedHandler{new(logQueue), log.Handler()})
}

// flushLog waits a little for the lines in a log's queue.
func flushLog(log *slog.Logger) {
	h, queued := log.Handler().(queuedHandler)
	for start := time.Now(); queued && h.busy() && time.Since(start) < flushPatience; {
		time.Sleep(time.Millisecond)
	}
}

type queuedHandler struct {
	*logQueue
	next slog.Handler
}

// Enabled leaves the question to the queue, as asking might block too.
func (h queuedHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h queuedHandler) Handle(_ context.Context, record slog.Record) error {
	h.add(logLine{h.next, record.Clone()})
	return nil
}

func (h queuedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return queuedHandler{h.logQueue, h.next.WithAttrs(attrs)}
}

func (h queuedHandler) WithGroup(name string) slog.Handler {
	return queuedHandler{h.logQueue, h.next.WithGroup(name)}
}

type logLine struct {
	to     slog.Handler
	record slog.Record
}

// logQueue drops and counts the lines that it has no room for.
type logQueue struct {
	mu         sync.Mutex
	lines      []logLine
	handling   time.Time // since when the present line is under way; zero if none is
	overflowed bool      // since the last line got out
	dropped    int64
}

func (q *logQueue) add(line logLine) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.handling.IsZero():
		q.handling = time.Now()
		go q.deliver(line)
	case len(q.lines) < maxQueuedLines:
		q.lines = append(q.lines, line)
	default:
		q.dropped++
		q.overflowed = true
	}
}

func (q *logQueue) deliver(line logLine) {
	ctx := context.Background()
	for more := true; more; line, more = q.take() {
		if line.to.Enabled(ctx, line.record.Level) {
			_ = line.to.Handle(ctx, line.record) // as slog.Logger does, drop what cannot be logged
		}
	}
}

func (q *logQueue) take() (logLine, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.overflowed = false
	if len(q.lines) == 0 {
		q.lines, q.handling = nil, time.Time{}
		return logLine{}, false
	}
	line := q.lines[0]
	q.lines, q.handling = q.lines[1:], time.Now()
	return line, true
}

func (q *logQueue) busy() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.handling.IsZero()
}

// Stalled reports whether lines are not getting out.
func (q *logQueue) Stalled() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.overflowed || !q.handling.IsZero() && time.Since(q.handling) >= logStall
}

// Dropped counts the lines that were lost.
func (q *logQueue) Dropped() int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped
}

// logWaiting is the default of Options.Waiting.
func logWaiting(log *slog.Logger) func(string, error) {
	var mu sync.Mutex
	var logged string
	loggedAt := time.Now() // a wait that is over at once is not worth a line
	return func(reason string, err error) {
		mu.Lock()
		defer mu.Unlock()
		since := time.Since(loggedAt)
		if since < logChange || reason == logged && since < logRepeat {
			return
		}
		logged, loggedAt = reason, time.Now()
		if err == nil {
			log.Info("waiting for the database", "reason", reason)
		} else {
			log.Warn("waiting for the database", "reason", reason, "error", err)
		}
	}
}
