package tickrun_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestOnlyANodeThatHasAFunctionRunsItsTasks(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) {
		a, b := open(t, tickrun.Options{Database: url, Node: "a"}), open(t, tickrun.Options{Database: url, Node: "b"})
		check(t, a.Handle("other", succeed))
		check(t, a.Apply(t.Context(), tickrun.Task{Name: "digest", Func: "send"}))
		a.send("POST /v1/tasks/digest/run?wait=false")
		result, err := a.Tick(t.Context())
		check(t, err)
		if result != (tickrun.TickResult{}) {
			t.Fatalf("a node without the function ticked %+v", result)
		}
		says(t, a.send("GET /v1/tasks/digest"), "no node has the function send")
		says(t, a.send("GET /v1/status"), `"unrunnable":1`)

		b.SelfTick()
		release := make(chan struct{})
		check(t, b.Handle("send", func(ctx context.Context, run tickrun.Run) error {
			fmt.Fprintf(run.Output, "%s #%d attempt %d, recent %t",
				run.Task, run.Number, run.Attempt, time.Since(run.Slot).Abs() < time.Hour)
			select {
			case <-release:
			case <-ctx.Done():
			}
			return nil
		}))
		a.await("GET /v1/tasks/digest/runs/1/output", "digest #1 attempt 1, recent true")
		says(t, b.send("GET /metrics"), `tickrun_node_runs_in_flight{kind="func"} 1`)
		says(t, a.send("GET /v1/status"), `"unrunnable":0`)
		close(release)
		check(t, b.Drain(t.Context()))
		says(t, a.send("GET /v1/tasks/digest/runs/1"), `"outcome":"succeeded"`, `"node":"b"`)
	})
}

func TestFunctionThatIgnoresItsContextHoldsItsTaskPastClose(t *testing.T) {
	t.Parallel()
	url := databases.SQLite(t)
	a := open(t, tickrun.Options{Database: url, Node: "a", Lease: 3 * time.Second})
	b := open(t, tickrun.Options{Database: url, Node: "b"})
	began, release := make(chan struct{}), make(chan struct{})
	check(t, a.Handle("deaf", func(context.Context, tickrun.Run) error {
		close(began)
		<-release
		return nil
	}))
	check(t, a.Apply(t.Context(), tickrun.Task{Name: "job", Func: "deaf"}))
	a.send("POST /v1/tasks/job/run?wait=false")
	a.SelfTick()
	<-began

	if err := a.Close(); !errors.Is(err, tickrun.ErrStillRunning) {
		t.Fatalf("got %v", err)
	}
	b.await("GET /v1/tasks/job", "is stuck: the function deaf ignores its context")
	b.await("GET /v1/status", `"kind":"stuck_run"`)
	says(t, b.send("POST /v1/tasks/job/run"), "already running")

	close(release)
	b.await("GET /v1/tasks/job/runs/1", `"outcome":"interrupted"`)
	testkit.Eventually(t, "a has left", func() bool { return !strings.Contains(b.send("GET /v1/status"), `"name":"a"`) })
}

func TestDrainInterruptsWhenItsContextEnds(t *testing.T) {
	t.Parallel()
	h := open(t, tickrun.Options{Database: databases.SQLite(t)})
	patient, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	check(t, h.Handle("wait", func(ctx context.Context, _ tickrun.Run) error {
		interrupt()
		<-ctx.Done()
		return ctx.Err()
	}))
	check(t, h.Apply(t.Context(), tickrun.Task{Name: "job", Func: "wait"}))
	h.send("POST /v1/tasks/job/run?wait=false")
	h.SelfTick()
	<-patient.Done()

	check(t, h.Drain(patient))
	says(t, h.send("GET /v1/tasks/job/runs/1"), `"outcome":"interrupted"`, "was shut down")
	check(t, errors.Join(h.Close(), h.Close()))
	_, err := h.Tick(t.Context())
	says(t, fmt.Sprint(err), "shutting down")
	says(t, fmt.Sprint(h.Apply(t.Context(), tickrun.Task{Name: "late", Func: "wait"})), "closed")
}

func TestBlockedLogHoldsUpNoRunAndHealthSaysSo(t *testing.T) {
	t.Parallel()
	unread, blocked := io.Pipe()
	defer unread.Close()
	h := open(t, tickrun.Options{Database: databases.SQLite(t), Log: slog.New(slog.NewTextHandler(blocked, nil))})
	check(t, h.Handle("f", succeed))
	check(t, h.Apply(t.Context(), tickrun.Task{Name: "job", Func: "f"}))
	says(t, h.send("POST /v1/tasks/job/run"), `"outcome":"succeeded"`)
	h.await("GET /v1/status", `"kind":"stalled_log"`)

	go func() { _, _ = io.Copy(io.Discard, unread) }()
	testkit.Eventually(t, "the log flows", func() bool {
		return !strings.Contains(h.send("GET /v1/status"), "stalled_log")
	})
}

func TestWithoutATokenNobodyGetsIn(t *testing.T) {
	t.Parallel()
	node, err := tickrun.Open(t.Context(), tickrun.Options{Database: databases.SQLite(t), Log: quiet})
	check(t, err)
	defer node.Close()
	for request, status := range map[string]int{
		"POST /tick": 401, "GET /v1/tasks": 401, "GET /metrics": 401, "GET /tasks": 303, "GET /health": 200,
	} {
		method, path, _ := strings.Cut(request, " ")
		req, reply := httptest.NewRequest(method, path, http.NoBody), httptest.NewRecorder()
		req.Header.Set("Authorization", "Bearer ")
		node.Handler().ServeHTTP(reply, req)
		if reply.Code != status {
			t.Errorf("%s: got %d, want %d", request, reply.Code, status)
		}
	}
}

func TestMistakesAreNamedBeforeTheDatabaseIsTouched(t *testing.T) {
	t.Parallel()
	url := databases.SQLite(t)
	for problem, o := range map[string]tickrun.Options{
		"Database is empty":                    {},
		"RunHelperIfAsked() the first call":    {Database: url, Commands: true},
		"Token has 5 characters":               {Database: url, Token: "short"},
		`PathPrefix is "cron"`:                 {Database: url, PathPrefix: "cron"},
		`PathPrefix is "//elsewhere"`:          {Database: url, PathPrefix: "//elsewhere"},
		"Lease is 60ns; want at least 1s":      {Database: url, Lease: 60},
		"Labels cannot set node; use Options.": {Database: url, Labels: map[string]string{"node": "x"}},
	} {
		_, err := tickrun.Open(t.Context(), o)
		says(t, fmt.Sprint(err), problem)
	}
	if _, err := os.Stat(url); err == nil {
		t.Error("the database was created")
	}

	h := open(t, tickrun.Options{Database: url})
	check(t, h.Handle("f", succeed))
	says(t, fmt.Sprint(h.Handle("f", succeed)), "already")
	says(t, fmt.Sprint(h.Handle("a/b", succeed)), "holds a slash")
	says(t, fmt.Sprint(h.Handle("g", nil)), "give a name and a function")
	err := h.Apply(t.Context(), tickrun.Task{Name: "good", Func: "f"}, tickrun.Task{Name: "bad", Func: "f", Retries: -1})
	says(t, fmt.Sprint(err), `task "bad": retries`)
	says(t, h.send("GET /v1/tasks/good"), `"status":404`)
}

func TestOpenWaitsForTheDatabaseUntilItsContextEnds(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// This server hangs up on everybody.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	tries := 0
	_, err = tickrun.Open(ctx, tickrun.Options{
		Database: "postgres://ann:private@" + listener.Addr().String() + "/shop", Log: quiet,
		Waiting: func(string, error) {
			tries++
			if tries == 2 {
				cancel()
			}
		},
	})
	if tries != 2 || err == nil || strings.Contains(err.Error(), "private") {
		t.Errorf("after %d tries: %v", tries, err)
	}
}
