package main

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
)

func TestTerminalLogShowsEscapesAsText(t *testing.T) {
	var out strings.Builder
	slog.New(terminalHandler(&out, slog.LevelInfo)).Warn("run", "task", "a\x1b]0;title", "error", errors.New("b\x1b[2J"))
	if got := out.String(); !strings.Contains(got, "a^[]0;title") || !strings.Contains(got, "b^[[2J") {
		t.Fatalf("got %q", got)
	}
}
