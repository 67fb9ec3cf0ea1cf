package main_test

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

// scripts are for tasks to source, as in ". $WORK/hold". They leave marks of
// their own, so that a check need not trust Tickrun's records.
var scripts = map[string]string{
	"mark": `echo "$TICKRUN_TASK $TICKRUN_SLOT" >> "$WORK/marks"`,
	// hold lasts until the test calls release, or the run is stopped.
	"hold": `note() { echo "$1 $TICKRUN_TASK#$TICKRUN_RUN" >> "$WORK/marks"; }
trap 'note end; exit 1' TERM
note start
until [ -e "$WORK/released" ]; do sleep 0.2; done
note end`,
}

// cluster is a database, and a folder that its nodes' commands know as $WORK.
type cluster struct {
	t    testing.TB
	url  string
	work string
	env  []string // for nodes that start from now on
}

func newCluster(t testing.TB, url string) *cluster {
	t.Helper()
	nodes.Build(t, "taskctl") // now, and not while a lease or a slot is waiting
	work, err := os.MkdirTemp("", "tickrun-work")
	check(t, err)
	t.Cleanup(func() {
		// Commands outlive their killed node by a moment, and may still write.
		testkit.Eventually(t, "the work folder is gone", func() bool { return os.RemoveAll(work) == nil })
	})
	c := &cluster{t: t, url: url, work: work, env: []string{"WORK=" + work}}
	for name, script := range scripts {
		c.write(name, script)
	}
	return c
}

func onSQLite(t *testing.T) *cluster {
	t.Parallel()
	return newCluster(t, databases.SQLite(t))
}

func onEachDatabase(t *testing.T, test func(t *testing.T, c *cluster)) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) { test(t, newCluster(t, url)) })
}

func onEachServer(t *testing.T, test func(t *testing.T, c *cluster)) {
	t.Parallel()
	for kind, create := range map[string]func(testing.TB) string{
		"postgres": databases.Postgres, "mysql": databases.MySQL,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, newCluster(t, create(t)))
		})
	}
}

// at is the same cluster, with its database at another URL.
func (c *cluster) at(url string) *cluster {
	moved := *c
	moved.url = url
	return &moved
}

func (c *cluster) launch(name string, args ...string) *node {
	c.t.Helper()
	options := nodes.Options{Database: c.url, Args: slices.Concat([]string{"--node", name}, args), Env: c.env}
	return &node{nodes.Launch(c.t, options), c.t}
}

func (c *cluster) start(name string, args ...string) *node {
	c.t.Helper()
	n := c.launch(name, args...)
	n.AwaitListening()
	return n
}

// pair starts the nodes a and b.
func (c *cluster) pair(args ...string) (a, b *node) {
	c.t.Helper()
	a, b = c.launch("a", args...), c.launch("b", args...)
	a.AwaitListening()
	b.AwaitListening()
	return a, b
}

// proxy returns a way to the database that the test can break.
func (c *cluster) proxy() *databases.Proxy {
	c.t.Helper()
	proxy, err := databases.NewProxy(c.url)
	check(c.t, err)
	c.t.Cleanup(proxy.Close)
	return proxy
}

func (c *cluster) open() *sql.DB {
	c.t.Helper()
	open := databases.Open
	if store.IsSQLite(c.url) {
		open = func(path string) (*sql.DB, error) { return sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)") }
	}
	db, err := open(c.url)
	check(c.t, err)
	return db
}

func (c *cluster) execute(statement string) {
	c.t.Helper()
	db := c.open()
	defer db.Close()
	_, err := db.Exec(statement)
	check(c.t, err)
}

func (c *cluster) write(name, content string) (path string) {
	c.t.Helper()
	path = filepath.Join(c.work, name)
	check(c.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// lines returns the whole lines that tasks have written to a file so far.
func (c *cluster) lines(name string) []string {
	data, err := os.ReadFile(filepath.Join(c.work, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.t.Error(err)
	}
	lines := strings.Split(string(data), "\n")
	return lines[:len(lines)-1]
}

func (c *cluster) marks() []string { return c.lines("marks") }

func (c *cluster) awaitMark(mark string) {
	c.t.Helper()
	testkit.Eventually(c.t, "a task writes "+mark, func() bool { return slices.Contains(c.marks(), mark) })
}

func (c *cluster) release() { c.write("released", "") }

// mostAtOnce is how many runs of hold overlapped, by their own marks.
func (c *cluster) mostAtOnce() (most int) {
	going := map[string]bool{}
	for _, mark := range c.marks() {
		if what, run, _ := strings.Cut(mark, " "); what == "start" {
			going[run] = true
		} else {
			delete(going, run)
		}
		most = max(most, len(going))
	}
	return most
}

// awaitProcesses returns the process ids that a task writes to $WORK/pids.
func (c *cluster) awaitProcesses(count int) (pids []int) {
	c.t.Helper()
	testkit.Eventually(c.t, "the task has started its processes", func() bool { return len(c.lines("pids")) >= count })
	for _, line := range c.lines("pids")[:count] {
		pid, err := strconv.Atoi(line)
		check(c.t, err)
		pids = append(pids, pid)
	}
	return pids
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

// trigger returns the program with nothing in its environment but a new home.
func trigger(t testing.TB, env []string, args ...string) *exec.Cmd {
	t.Helper()
	program := nodes.Build(t, "trigger")
	// The limit ends a node that starts when it should have refused.
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "GORACE=atexit_sleep_ms=0",
		"TICKRUN_LISTEN=127.0.0.1:0"}, env...)
	return cmd
}

// exits runs a program that must end with this code, and returns all it printed.
func exits(t testing.TB, code int, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("%q: exit code %d (%v), want %d\n%s", cmd.Args[1:], got, err, code, output)
	}
	return string(output)
}
