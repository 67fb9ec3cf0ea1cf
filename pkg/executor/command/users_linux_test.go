package command

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it takes root to start a node as another user")
	}
}

// openFolder is one that any user may write in.
func openFolder(t *testing.T) string {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Dir(dir)} {
		if err := os.Chmod(path, 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestProcessThatCannotBeSignalledHoldsItsRun(t *testing.T) {
	t.Parallel()
	needRoot(t)
	// The node may start a process as another user but not signal it, as with sudo.
	withoutKill := []string{testkit.Need(t, "setpriv"), "--bounding-set=-kill", "--inh-caps=-kill"}
	for _, end := range []string{"its own end", "a shutdown"} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			node, results := startNode(t, script{Life: 4 * time.Second, Tasks: []task.Spec{
				{Command: "setpriv --reuid=65534 sh -c 'echo $$; exec sleep 60' >pid; exit", Dir: dir},
			}}, withoutKill...)
			pid := printedPids(t, readFile(filepath.Join(dir, "pid")))[0]
			why := fmt.Sprintf("process %d (sleep) belongs to another user and cannot be signalled, as under sudo", pid)
			testkit.Eventually(t, "the node says something", func() bool { return len(results()) > 0 })
			if got := string(results()); got != "stuck|"+why+"\n" {
				t.Errorf("got %q", got)
			}

			result := "interrupted|the node could not renew its lease|\n"
			if end == "a shutdown" {
				defer kill(t, pid, syscall.SIGKILL)
				kill(t, node.Process.Pid, syscall.SIGTERM)
				result = "stuck|" + why + "\n"
			} else {
				kill(t, pid, syscall.SIGKILL)
			}
			waitUntilGone(t, []int{node.Process.Pid})
			if got := string(results()); !strings.HasSuffix(got, result) {
				t.Errorf("got %q, want %q", got, result)
			}
		})
	}
}

func TestUsedUpProcessLimitHarmsNoOtherRun(t *testing.T) {
	t.Parallel()
	needRoot(t)
	dir := openFolder(t)
	// It takes every free place for a while, also those that come free, and at most 400.
	const hog = `select undef, undef, undef, 0.01 until -e "ready";
		for (1 .. 400) { $pid = fork; if (!defined $pid) { open FULL, ">full"; select undef, undef, undef, 0.01 }
			elsif (!$pid) { sleep 30; exit } else { push @children, $pid } }
		kill KILL => @children; 1 while wait > 0; open OVER, ">over"`
	waitFor := func(file string) string {
		return `exec perl -e 'open READY, ">ready"; select undef, undef, undef, 0.01 until -e "` + file + `"'`
	}
	s := script{
		Life: time.Hour, UID: 3_000_000 + os.Getpid(), // a user that nothing else counts against
		Beside: []task.Spec{
			{Command: "exec perl -e '" + hog + "'", Dir: dir},
			{Command: waitFor("over"), Dir: dir},
		},
		Tasks: []task.Spec{{Command: waitFor("full"), Dir: dir}},
		Then:  slices.Repeat([]task.Spec{{Command: "true"}}, 200),
	}
	node := nodeCommand(t, s, testkit.Need(t, "prlimit"), "--nproc=256")
	node.Env = append(node.Env, "GOMAXPROCS=8")
	out, err := node.CombinedOutput()
	if err != nil || !bytes.Equal(out, bytes.Repeat([]byte("succeeded||\n"), len(s.Beside)+len(s.Tasks)+len(s.Then))) {
		t.Errorf("got %v, %s", err, out)
	}
}
