package command

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestLeaderDiesWhenNodeAndHelperBothDo(t *testing.T) {
	t.Parallel()
	node, _, pids := startStubbornNode(t, time.Hour)
	kill(t, node.Process.Pid, syscall.SIGSTOP)
	kill(t, pids[0], syscall.SIGKILL)
	waitUntilGone(t, pids[:2])
	kill(t, pids[2], syscall.SIGKILL) // nobody is left to see to the grandchild
}

func TestNodeAsPid1LeavesNoZombies(t *testing.T) {
	t.Parallel()
	unshare := []string{"unshare", "--pid", "--kill-child", "--mount-proc"}
	if out, err := exec.Command(unshare[0], append(unshare[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("cannot make a PID namespace here: %v %s", err, out)
	}
	out, err := nodeCommand(t, script{Life: time.Hour, Tasks: []task.Spec{
		{Command: "(sleep 0.1 &); (exit 9 &); exit 3"},
		{Command: "sleep 600 & sleep 600 & kill -9 $PPID; wait"},
		{Command: "while grep -qs '^State:.Z' /proc/[0-9]*/status; do sleep 0.1; done; cat /proc/$PPID/comm"},
	}}, unshare...).Output()
	const results = "failed|exit status 3|\n" +
		"interrupted|the node's helper process died, so the command was killed|\n" +
		"succeeded||tickrun-helper\n"
	if string(out) != results {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestNodeThatCannotSwitchUserRunsNothing(t *testing.T) {
	t.Parallel()
	s := script{Life: time.Hour, Tasks: []task.Spec{{Command: "id", User: "root"}}}
	if os.Geteuid() == 0 {
		s.UID = 65534
	}
	out, err := nodeCommand(t, s).Output()
	got := string(out)
	if !strings.HasPrefix(got, "failed|this node may not switch to user root") || !strings.HasSuffix(got, "|\n") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestStartWaitsForTheHelpersDescriptors(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, pids := f.startPrinting(t.Context(), t, stubborn)
	var limit unix.Rlimit
	if err := unix.Prlimit(pids[0], unix.RLIMIT_NOFILE, nil, &limit); err != nil {
		t.Fatal(err)
	}
	if err := unix.Prlimit(pids[0], unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: limit.Max}, nil); err != nil {
		t.Fatal(err)
	}
	done := f.Start(t.Context(), executortest.Permit(), jobOf(task.Spec{Command: "cat", Stdin: "kept"}))
	want(t, f.RunWithin(t, 300*time.Millisecond, task.Spec{Command: "true"}), task.TimedOut, "")
	if err := unix.Prlimit(pids[0], unix.RLIMIT_NOFILE, &limit, nil); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, await(t, done), "kept")
	if !isAlive(pids[1]) {
		t.Error("the other command died")
	}
}
