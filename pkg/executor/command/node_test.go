package command

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

const nodeSetting = "TICKRUN_TEST_NODE"

// script is what a node in a process of its own does.
type script struct {
	Life   time.Duration // of its permit
	UID    int           // if set, it gives up root first
	Tasks  []task.Spec   // one after another
	Beside []task.Spec   // all at once, meanwhile
	Then   []task.Spec   // all at once, after Tasks
}

type stuckPrinter struct{}

func (stuckPrinter) CancelWith(context.CancelCauseFunc) {}
func (stuckPrinter) Stuck(why string)                   { fmt.Printf("stuck|%s\n", why) }

func runNodeIfAsked() {
	var s script
	if json.Unmarshal([]byte(os.Getenv(nodeSetting)), &s) != nil {
		return
	}
	if s.UID != 0 && syscall.Setuid(s.UID) != nil {
		os.Exit(1)
	}
	ReapIfInit()
	e := executortest.NewRunner(New(Options{}))
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	go func() {
		<-signals
		e.Close()
		os.Exit(0)
	}()
	run := func(spec task.Spec) {
		job := jobOf(spec)
		job.Owner = stuckPrinter{}
		got := e.RunJob(context.Background(), executor.NewPermit(time.Now().Add(s.Life)), job)
		fmt.Printf("%s|%s|%s\n", got.Outcome, got.Error, bytes.TrimSpace(got.Output.Kept))
	}
	var beside sync.WaitGroup
	for _, spec := range s.Beside {
		beside.Go(func() { run(spec) })
	}
	for _, spec := range s.Tasks {
		run(spec)
	}
	for _, spec := range s.Then {
		beside.Go(func() { run(spec) })
	}
	beside.Wait()
	e.Close()
	os.Exit(0)
}

// nodeCommand runs s, under the program and arguments of wrapper if there are any.
func nodeCommand(t *testing.T, s script, wrapper ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	setting, _ := json.Marshal(s)
	args := append(wrapper, self)
	node := exec.CommandContext(t.Context(), args[0], args[1:]...)
	node.Env = append(os.Environ(), nodeSetting+"="+string(setting))
	return node
}

func startNode(t *testing.T, s script, wrapper ...string) (node *exec.Cmd, results func() []byte) {
	node = nodeCommand(t, s, wrapper...)
	out, err := os.Create(filepath.Join(t.TempDir(), "results"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	node.Stdout, node.Stderr = out, out
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() })
	return node, readFile(out.Name())
}

// startStubbornNode returns no ids if the permit ended before the command ran.
func startStubbornNode(t *testing.T, life time.Duration) (node *exec.Cmd, results func() []byte, pids []int) {
	dir := t.TempDir()
	spec := task.Spec{Command: "exec >pids; " + stubborn, Shell: "bash", Dir: dir}
	node, results = startNode(t, script{Life: life, Tasks: []task.Spec{spec}})
	printed := readFile(filepath.Join(dir, "pids"))
	testkit.Eventually(t, "the command runs", func() bool { return len(printed())+len(results()) > 0 })
	if len(printed()) == 0 {
		return node, results, nil
	}
	return node, results, printedPids(t, printed)
}

func waitUntilGone(t *testing.T, pids []int) {
	t.Helper()
	testkit.Eventually(t, "the processes are gone", func() bool { return !slices.ContainsFunc(pids, isAlive) })
}

func TestCommandsDieWithTheirNode(t *testing.T) {
	t.Parallel()
	node, _, pids := startStubbornNode(t, time.Hour)
	kill(t, node.Process.Pid, syscall.SIGKILL)
	waitUntilGone(t, pids)
}

func TestCommandsDieWhileTheirNodeIsStopped(t *testing.T) {
	t.Parallel()
	patiently(t, func(life time.Duration) bool {
		node, results, pids := startStubbornNode(t, life)
		kill(t, node.Process.Pid, syscall.SIGSTOP)
		if pids == nil || !isAlive(pids[2]) {
			return false
		}
		waitUntilGone(t, pids[1:])
		kill(t, node.Process.Pid, syscall.SIGCONT)
		testkit.Eventually(t, "the node reports", func() bool { return len(results()) > 0 })
		if got := string(results()); !strings.HasPrefix(got, "interrupted|the node could not renew its lease") {
			t.Errorf("got %q", got)
		}
		return true
	})
}
