package main

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// logReader takes nothing until open is closed, and fails while the disk is full.
type logReader struct {
	open chan struct{}
	full atomic.Bool
	bytes.Buffer
}

func (r *logReader) Write(p []byte) (int, error) {
	<-r.open
	if r.full.Load() {
		return 0, syscall.ENOSPC
	}
	return r.Buffer.Write(p)
}

func outputTo(out io.Writer) *logOutput {
	return &logOutput{out: out, direct: slog.New(jsonHandler(out, slog.LevelError))}
}

var logLine = strings.Repeat("x", 255) + "\n"

func TestUnreadLogDropsAndCountsLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines, room = 100_000, 65_536
		reader := &logReader{open: make(chan struct{})}
		output := outputTo(reader)
		fmt.Fprintln(output, "first")
		time.Sleep(flushAfter + stallAfter)
		if !output.Stalled() {
			t.Error("a stuck write does not count as a stall")
		}
		for range lines {
			fmt.Fprint(output, logLine)
		}
		output.flush()
		if got := output.Dropped(); got != lines-room {
			t.Errorf("dropped %d lines, want %d", got, lines-room)
		}

		close(reader.open)
		synctest.Wait()
		text := reader.String()
		notices := strings.Count(text, fmt.Sprintf(`"count":%d}`, lines-room))
		if kept := strings.Count(text, logLine); kept != room || notices != 1 || output.Stalled() {
			t.Errorf("got %d lines and %d notices; stalled: %t", kept, notices, output.Stalled())
		}
	})
}

func TestLinesLostToAFullDiskAreCounted(t *testing.T) {
	reader := &logReader{open: make(chan struct{})}
	close(reader.open)
	reader.full.Store(true)
	output := outputTo(reader)
	fmt.Fprint(output, "one\ntwo\n")
	output.flush()
	if !output.Stalled() {
		t.Error("a failing write does not count as a stall")
	}

	reader.full.Store(false)
	fmt.Fprintln(output, "three")
	output.flush()
	if text := reader.String(); !strings.HasPrefix(text, "three\n") || !strings.Contains(text, `"count":2}`) {
		t.Errorf("got %q", text)
	}
}

func TestBurstToAHealthyLogLosesNoLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := &logReader{open: make(chan struct{})}
		close(reader.open)
		output := outputTo(reader)
		var runs sync.WaitGroup
		for range 30 { // 30,000 lines a second, and more in all than the queue holds
			runs.Go(func() {
				for range 3000 {
					fmt.Fprint(output, logLine)
					time.Sleep(time.Millisecond)
				}
			})
		}
		runs.Wait()
		output.flush()
		if got := strings.Count(reader.String(), logLine); got != 90_000 {
			t.Errorf("got %d lines", got)
		}
	})
}
