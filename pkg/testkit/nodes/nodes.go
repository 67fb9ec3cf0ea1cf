// Package nodes runs the real trigger and taskctl programs for tests.
package nodes

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/testkit"
)

// Token is the admin token of every node, unless Options.NoToken is set.
const Token = "admin-token-of-the-tests"

// Options say how a node differs from the plainest one.
type Options struct {
	Database   string   // by default, a fresh SQLite file
	Args       []string // more flags, which win over the usual ones
	Env        []string // more NAME=value pairs, which win likewise
	BuildFlags []string // for go build, such as -overlay
	Program    string   // the trigger to run, such as BuildReleased's; by default, Build's
	PipeLog    bool     // log to a pipe, for StallLog
	NoToken    bool     // leave TICKRUN_TOKEN unset
}

// Node is one trigger process. It is killed when its test ends.
type Node struct {
	URL string                   // set once it listens
	API *api.ClientWithResponses // with Token; set once it listens
	Dir string                   // its working folder and its HOME

	t       testing.TB
	cmd     *exec.Cmd
	env     []string
	logPath string
	pipe    *logPipe // with Options.PipeLog
	exited  chan struct{}
}

// Start starts a node on a free loopback port and waits until it listens.
func Start(t testing.TB, options Options) *Node {
	t.Helper()
	n := Launch(t, options)
	n.AwaitListening()
	return n
}

// Launch starts a node without waiting for it: for several that start at
// once, or one that should refuse to start.
func Launch(t testing.TB, options Options) *Node {
	t.Helper()
	n := &Node{t: t, Dir: t.TempDir(), logPath: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	n.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + n.Dir, "GORACE=atexit_sleep_ms=0"}
	if !options.NoToken {
		n.env = append(n.env, "TICKRUN_TOKEN="+Token)
	}
	// A file and not a pipe, which the node's children could hold open.
	log, err := os.Create(n.logPath)
	if err != nil {
		t.Fatal(err)
	}
	if options.PipeLog {
		n.pipe = pipeInto(t, log)
		log = n.pipe.in
	} else {
		defer log.Close()
	}

	program := options.Program
	if program == "" {
		program = Build(t, "trigger", options.BuildFlags...)
	}
	n.cmd = exec.Command(program, append([]string{"--listen", "127.0.0.1:0"}, options.Args...)...)
	database := cmp.Or(options.Database, filepath.Join(n.Dir, "tickrun.db"))
	n.cmd.Env = slices.Concat(n.env, []string{"TICKRUN_DATABASE=" + database}, options.Env)
	n.cmd.Dir, n.cmd.Stdout, n.cmd.Stderr = n.Dir, log, log
	if err := n.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = n.cmd.Wait() // Wait reports the exit code
		close(n.exited)
	}()
	t.Cleanup(n.cleanUp)
	return n
}

func (n *Node) cleanUp() {
	n.Kill()
	log := n.Log()
	if _, report, found := strings.Cut(log, "WARNING: DATA RACE"); found {
		n.t.Errorf("node %d had a data race:%.8000s", n.PID(), report)
	} else if n.t.Failed() {
		n.t.Logf("the end of the log of node %d:\n%s", n.PID(), log[max(0, len(log)-4000):])
	}
}

// AwaitListening waits until the node logs its address, and sets URL and API.
func (n *Node) AwaitListening() {
	n.t.Helper()
	testkit.Eventually(n.t, "the node listens", func() bool {
		exited := n.Exited()
		for line := range strings.Lines(n.Log()) {
			var entry struct{ Msg, URL string }
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "listening" {
				n.URL = entry.URL
				return true
			}
		}
		if exited {
			n.t.Fatalf("the node exited with code %d before it listened", n.Wait())
		}
		return false
	})
	var err error
	if n.API, err = api.Connect(n.URL, api.Credentials{Token: Token}); err != nil {
		n.t.Fatal(err)
	}
}

// Log returns all that the node has written so far.
func (n *Node) Log() string {
	log, err := os.ReadFile(n.logPath)
	if err != nil {
		n.t.Error(err)
	}
	return string(log)
}

// PID returns the node's process id.
func (n *Node) PID() int { return n.cmd.Process.Pid }

// Signal sends a signal to the node, which must not have exited.
func (n *Node) Signal(signal os.Signal) {
	n.t.Helper()
	if err := n.cmd.Process.Signal(signal); err != nil {
		n.t.Errorf("signal node %d: %v", n.PID(), err)
	}
}

// Kill does kill -9, if the node is still there, and waits until it is gone.
func (n *Node) Kill() {
	_ = n.cmd.Process.Kill() // fails only if it has exited
	<-n.exited
}

// Exited reports whether the process is gone.
func (n *Node) Exited() bool {
	select {
	case <-n.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the node to exit and returns its exit code: -1 after a signal.
func (n *Node) Wait() int {
	n.t.Helper()
	testkit.Eventually(n.t, "the node exits", n.Exited)
	return n.cmd.ProcessState.ExitCode()
}

// Env returns a clean environment in which taskctl talks to this node.
func (n *Node) Env() []string {
	n.t.Helper()
	if n.URL == "" {
		n.t.Fatal("the node has no address yet, and taskctl would try the default one")
	}
	return slices.Concat(n.env, []string{"TICKRUN_URL=" + n.URL})
}

// Command returns a taskctl command for this node, not yet started.
func (n *Node) Command(args ...string) *exec.Cmd {
	n.t.Helper()
	cmd := exec.CommandContext(n.t.Context(), Build(n.t, "taskctl"), args...)
	cmd.Env, cmd.Dir = n.Env(), n.Dir
	return cmd
}

// Taskctl runs taskctl, which must succeed, and returns its standard output.
func (n *Node) Taskctl(args ...string) string {
	n.t.Helper()
	var stderr strings.Builder
	cmd := n.Command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		n.t.Fatalf("taskctl %q: %v\n%s%s", args, err, stdout, &stderr)
	}
	return string(stdout)
}
