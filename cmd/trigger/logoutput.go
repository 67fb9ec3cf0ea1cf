package main

import (
	"bytes"
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	// flushAfter is the longest that a line waits for others to share its write.
	flushAfter = 20 * time.Millisecond
	chunkSize  = 64 << 10
	// maxChunks makes 16 MiB: a few seconds of the fastest burst.
	maxChunks = 256
	// stallAfter is how long one write may take before health hears of it.
	stallAfter = 5 * time.Second
	// A flush gives up on a write that takes flushPatience, and after maxFlush.
	flushPatience, maxFlush = 2 * time.Second, 10 * time.Second
)

// logOutput never makes its caller wait for the log's reader. It queues lines,
// writes many at once, and drops and counts those that it has no room for.
type logOutput struct {
	out io.Writer
	// direct logs straight to out, so that the count of dropped lines is not dropped.
	direct *slog.Logger

	mu           sync.Mutex
	chunks       [][]byte // of whole lines, oldest first
	spare        []byte
	draining     bool      // drain is running, or about to
	writingSince time.Time // zero between writes
	failing      bool      // the last write failed, or a line was dropped since
	dropped      int64
	reported     int64
}

func (w *logOutput) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.chunks) - 1
	if last < 0 || len(w.chunks[last])+len(line) > chunkSize {
		if len(w.chunks) == maxChunks {
			w.dropped++
			w.failing = true
			return len(line), nil
		}
		w.chunks = append(w.chunks, w.spare)
		w.spare = nil
		last++
	}
	w.chunks[last] = append(w.chunks[last], line...)
	if !w.draining {
		w.draining = true
		time.AfterFunc(flushAfter, w.drain)
	}
	return len(line), nil
}

func (w *logOutput) drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.chunks) > 0 {
		chunk, unreported := w.chunks[0], w.dropped-w.reported
		w.chunks[0] = nil
		w.chunks = w.chunks[1:]
		w.writingSince = time.Now()

		w.mu.Unlock()
		written, err := w.out.Write(chunk)
		if err == nil && unreported > 0 {
			w.direct.Error("dropped log lines that standard error did not take", "count", unreported)
		}
		w.mu.Lock()

		if err == nil {
			w.reported += unreported
		}
		w.dropped += int64(bytes.Count(chunk[written:], []byte("\n")))
		w.failing = err != nil
		w.writingSince = time.Time{}
		w.spare = chunk[:0]
	}
	w.draining = false
}

// flush waits for the queued lines, unless their reader is stuck.
func (w *logOutput) flush() {
	for start := time.Now(); time.Since(start) < maxFlush; time.Sleep(time.Millisecond) {
		w.mu.Lock()
		over := !w.draining || w.stuckFor(flushPatience)
		w.mu.Unlock()
		if over {
			return
		}
	}
}

func (w *logOutput) stuckFor(d time.Duration) bool {
	return !w.writingSince.IsZero() && time.Since(w.writingSince) >= d
}

// Stalled reports whether lines are not getting out.
func (w *logOutput) Stalled() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failing || w.stuckFor(stallAfter)
}

// Dropped counts the lines that were lost.
func (w *logOutput) Dropped() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.dropped
}
