package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickrun/tickrun"
)

func TestCapsFollowTheLimits(t *testing.T) {
	for _, c := range []struct {
		files, processes int
		want             [3]int // commands, requests, clients
		warnings         int
	}{
		{1 << 20, 4915, [3]int{256, 2000, 10_000}, 0},
		{1024, 4915, [3]int{56, 443, 256}, 1},
		{1 << 20, 256, [3]int{64, 2000, 10_000}, 1},
		{20, 20, [3]int{1, 1, 8}, 1},
	} {
		var text strings.Builder
		log := slog.New(jsonHandler(&text, slog.LevelWarn))
		s := &settings{options: tickrun.Options{Pool: 8, MaxCommands: 256, MaxRequests: 2000}}
		clients := fitFiles(s, c.files, log)
		fitProcesses(s, c.processes, log)
		got := [3]int{s.options.MaxCommands, s.options.MaxRequests, clients}
		if got != c.want || strings.Count(text.String(), "\n") != c.warnings {
			t.Errorf("%d files and %d processes: got %v, want %v\n%s", c.files, c.processes, got, c.want, &text)
		}
	}
}

func TestProcessLimitIsTheLowestOfTheCgroups(t *testing.T) {
	root := t.TempDir()
	for group, limit := range map[string]string{"a": "300\n", "a/b": "max\n", "a/b/c": "500\n", "pids/old": "200\n"} {
		if err := os.MkdirAll(filepath.Join(root, group), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, group, "pids.max"), []byte(limit), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for memberships, want := range map[string]int{"0::/a/b/c\n": 300, "5:cpu:/a\n4:pids:/old\n": 200} {
		if got := cgroupProcessLimit(root, memberships); got != want {
			t.Errorf("%q: got %d, want %d", memberships, got, want)
		}
	}
}
