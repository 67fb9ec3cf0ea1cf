//go:build !windows

package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tickrun/tickrun/pkg/testkit/databases"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

type withDatabases struct{ *testing.M }

func (m withDatabases) Run() int { return databases.Main(m.M) }

func TestMain(m *testing.M) { testscript.Main(withDatabases{m}, map[string]func(){"taskctl": main}) }

// Each script gets a node of its own, which nothing ticks but the script, and a
// web server at $WEB that answers with the path that it was asked for.
func TestAgainstANode(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/online", func(t testing.TB) []string {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/broken" {
				w.WriteHeader(http.StatusInternalServerError)
			}
			_, _ = w.Write([]byte(r.Method + " " + r.URL.Path + " " + r.Header.Get("X-Shop")))
		}))
		t.Cleanup(web.Close)
		n := nodes.Start(t, nodes.Options{Args: []string{"--node", "alpha", "--labels", "region=eu"}})
		return []string{"TICKRUN_URL=" + n.URL, "TICKRUN_TOKEN=" + nodes.Token, "WEB=" + web.URL}
	})
}

func TestWithoutANode(t *testing.T) {
	t.Parallel()
	// With this for a URL, a command that wants a node fails before it dials.
	runScripts(t, "testdata/offline", func(testing.TB) []string { return []string{"TICKRUN_URL=none"} })
}

func runScripts(t *testing.T, dir string, environment func(testing.TB) []string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "HOME="+env.WorkDir, "GORACE=atexit_sleep_ms=0")
			env.Vars = append(env.Vars, environment(env.T().(testing.TB))...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "eventually": eventually, "capture": capture, "isjson": isJSON,
		},
	})
}

// exits CODE PROGRAM ARGS...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
	if strings.Contains(ts.ReadFile("stderr"), "\ngoroutine ") {
		ts.Fatalf("that exit status came from a panic")
	}
}

// eventually PATTERN PROGRAM ARGS... repeats the program until it prints PATTERN.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(90 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("never saw %s", pattern)
}

// capture VARIABLE FILE PATTERN keeps the pattern's first group.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if match == nil {
		ts.Fatalf("no %s in %s", args[2], args[1])
	}
	ts.Setenv(args[0], match[1])
}

// isjson { or isjson [ checks that standard output is one object, or one array.
func isJSON(ts *testscript.TestScript, _ bool, args []string) {
	if out := ts.ReadFile("stdout"); !json.Valid([]byte(out)) || !strings.HasPrefix(out, args[0]) {
		ts.Fatalf("standard output is not one JSON value that starts with %s", args[0])
	}
}
