package executor

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

// stubborn prints the ids of the helper, the shell and a grandchild that ignores TERM.
const stubborn = `trap '' TERM; sleep 600 & trap - TERM; echo $PPID $$ $!; wait`

// printedPids waits for a line of process ids.
func printedPids(t *testing.T, read func() []byte) (pids []int) {
	t.Helper()
	testkit.Eventually(t, "the command has printed a line", func() bool { return slices.Contains(read(), '\n') })
	line, _, _ := strings.Cut(string(read()), "\n")
	for field := range strings.FieldsSeq(line) {
		pid, err := strconv.Atoi(field)
		if err != nil || pid <= 1 {
			t.Fatalf("got %q, want process ids", read())
		}
		pids = append(pids, pid)
	}
	return pids
}

func (f *fixture) startPrinting(ctx context.Context, t *testing.T, command string) (<-chan task.Result, []int) {
	t.Helper()
	job := jobOf(task.Spec{Command: command})
	done := f.start(ctx, job)
	return done, printedPids(t, func() []byte { return job.Output.Snapshot().Kept })
}

func wantGone(t *testing.T, pids []int) {
	t.Helper()
	if slices.ContainsFunc(pids, isAlive) {
		t.Fatalf("some of %v are still alive", pids)
	}
}

func kill(t *testing.T, pid int, signal syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}

func TestCancelKillsAGrandchildThatIgnoresTerm(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancelCause(t.Context())
	done, pids := newFixture(t).startPrinting(ctx, t, stubborn)
	asked := time.Now()
	cancel(Stop{task.Canceled, "canceled by admin"})
	got := <-done
	wantGone(t, pids[1:])
	want(t, got, task.Canceled, "canceled by admin")
	if time.Since(asked) < task.KillGrace || got.Output.Size == 0 {
		t.Errorf("ended after %s, with %d bytes of output", time.Since(asked), got.Output.Size)
	}
}

func TestTimeoutCountsBackgroundChildren(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, command := range []string{"sleep 600", "sleep 600 >/dev/null 2>&1 &", "kill -STOP $$"} {
		job := jobOf(task.Spec{Command: command})
		job.Timeout = 300 * time.Millisecond
		want(t, f.Run(t.Context(), f.permit, job), task.TimedOut, "timed out after 300ms")
	}
}

func TestProcessThatLeftTheGroupDelaysNothing(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("this system has no setsid")
	}
	f := newFixture(t)
	for _, command := range []string{
		"setsid sleep 600 & echo $!",
		"(sleep 0.2 & exec setsid sleep 600) & echo $!", // leaves a zombie in the group
	} {
		done, pids := f.startPrinting(t.Context(), t, command)
		want(t, <-done, task.Succeeded, "")
		kill(t, pids[0], syscall.SIGKILL) // fails unless it was let go
	}
	want(t, f.run(task.Spec{Command: "setsid yes &"}), task.Succeeded, "")
}

func TestPermit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	other := &fixture{f.Executor, f.NewPermit(time.Now().Add(time.Hour))}
	otherDone, otherPids := other.startPrinting(t.Context(), t, stubborn)

	done, pids := f.startPrinting(t.Context(), t, stubborn)
	f.permit.Revoke()
	want(t, <-done, task.Interrupted, "could not renew its lease")
	wantGone(t, pids[1:])
	if f.permit.Extend(time.Now().Add(time.Hour)) || f.permit.Live() {
		t.Error("a revoked permit was revived")
	}

	f.permit = f.NewPermit(time.Now().Add(200 * time.Millisecond))
	want(t, f.run(task.Spec{Command: stubborn}), task.Interrupted, "could not renew its lease")
	if f.permit.Extend(time.Now().Add(time.Hour)) {
		t.Error("an expired permit was revived")
	}

	f.Close()
	want(t, <-otherDone, task.Interrupted, "the node shut down")
	wantGone(t, otherPids)
	want(t, other.run(task.Spec{Command: "true"}), task.Interrupted, "the node shut down")
}

// patiently repeats a scenario that must get going within a permit's life,
// with a longer one each time that the machine was too busy.
func patiently(t *testing.T, inTime func(life time.Duration) bool) {
	t.Helper()
	for life := time.Second; !inTime(life); life *= 2 {
		if life > time.Minute {
			t.Fatal("the scenario never worked")
		}
	}
}

func TestExtendedPermitKeepsItsCommands(t *testing.T) {
	t.Parallel()
	patiently(t, func(life time.Duration) bool {
		f := newFixture(t)
		f.permit = f.NewPermit(time.Now().Add(life))
		job := jobOf(task.Spec{Command: "echo; sleep " + strconv.Itoa(int(life.Seconds())+1)})
		done := f.start(t.Context(), job)
		testkit.Eventually(t, "it runs", func() bool { return job.Output.Size() > 0 || !f.permit.Live() })
		f.permit.Extend(time.Now().Add(time.Hour))
		return (<-done).Outcome == task.Succeeded && f.permit.Live()
	})
}

func TestKilledHelperLeavesNothingAndIsReplaced(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	done, pids := f.startPrinting(t.Context(), t, stubborn)
	kill(t, pids[0], syscall.SIGKILL)
	want(t, <-done, task.Interrupted, "helper process died")
	wantGone(t, pids)
	wantOutput(t, f.run(task.Spec{Command: "echo again"}), "again\n")
}

func TestHelperOutlastsSignalsThatCommandsDoNot(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		done, pids := f.startPrinting(t.Context(), t, "echo $PPID $$; exec sleep 600")
		kill(t, pids[0], signal)
		wantOutput(t, f.run(task.Spec{Command: "echo $PPID"}), strconv.Itoa(pids[0])+"\n")
		kill(t, pids[1], signal)
		want(t, <-done, task.Failed, "exit status "+strconv.Itoa(128+int(signal)))
	}
}

func TestNoDescriptorsLeftFailsOnlyThatRun(t *testing.T) {
	f := newFixture(t)
	done, pids := f.startPrinting(t.Context(), t, "echo $$; exec sleep 600")
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	got := f.run(task.Spec{Command: "true"})
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	want(t, got, task.Failed, "too many open files")
	want(t, f.run(task.Spec{Command: "true"}), task.Succeeded, "")
	kill(t, pids[0], syscall.SIGTERM)
	want(t, <-done, task.Failed, "SIGTERM")
}

func readFile(path string) func() []byte {
	return func() []byte {
		data, _ := os.ReadFile(path)
		return data
	}
}
