package executor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

const nodeSetting = "TICKRUN_TEST_NODE"

// script is what a node in a process of its own does.
type script struct {
	Life  time.Duration // of its permit
	UID   int           // if set, it gives up root first
	Tasks []task.Spec
}

func runNodeIfAsked() {
	var s script
	if json.Unmarshal([]byte(os.Getenv(nodeSetting)), &s) != nil {
		return
	}
	if s.UID != 0 && syscall.Setuid(s.UID) != nil {
		os.Exit(1)
	}
	e := New(Options{})
	permit := e.NewPermit(time.Now().Add(s.Life))
	for _, spec := range s.Tasks {
		got := e.Run(context.Background(), permit, jobOf(spec))
		fmt.Printf("%s|%s|%s\n", got.Outcome, got.Error, bytes.TrimSpace(got.Output.Kept))
	}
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

// startStubbornNode returns no ids if the permit ended before the command ran.
func startStubbornNode(t *testing.T, life time.Duration) (node *exec.Cmd, results func() []byte, pids []int) {
	dir := t.TempDir()
	node = nodeCommand(t, script{Life: life, Tasks: []task.Spec{{Command: "exec >pids; " + stubborn, Dir: dir}}})
	out, err := os.Create(filepath.Join(dir, "results"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	node.Stdout = out
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() })
	results, printed := readFile(out.Name()), readFile(filepath.Join(dir, "pids"))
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
