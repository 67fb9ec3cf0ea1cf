package command

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

// stubborn is for bash. It prints the ids of the helper, the shell and a
// grandchild that ignores TERM and has a process group of its own.
const stubborn = `set -m; trap '' TERM; sleep 600 & trap - TERM; echo $PPID $$ $!; wait`

// sleeper prints the ids of the helper and of itself.
const sleeper = "echo $PPID $$; exec sleep 600"

func isAlive(pid int) bool {
	living, err := livingProcesses()
	return err != nil || slices.ContainsFunc(living, func(p process) bool { return p.pid == pid })
}

func needSetsid(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("this system has no setsid")
	}
}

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
	return f.startPrintingUnder(ctx, t, executortest.Permit(), command)
}

func (f *fixture) startPrintingUnder(
	ctx context.Context, t *testing.T, p *executor.Permit, command string,
) (<-chan task.Result, []int) {
	t.Helper()
	job := jobOf(task.Spec{Command: command, Shell: "bash"})
	done := f.Start(ctx, p, job)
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
	cancel(executor.Stop{Outcome: task.Canceled, Reason: "canceled by admin"})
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
		want(t, f.RunJob(t.Context(), executortest.Permit(), job), task.TimedOut, "timed out after 300ms")
	}
}

func TestCancelEndsWrappedCommands(t *testing.T) {
	t.Parallel()
	needSetsid(t)
	f := newFixture(t)
	const job = `sh -c 'echo $$; exec sleep 600'`
	for _, command := range []string{
		"timeout 1h " + job + "; exit",
		"timeout 1h timeout 1h " + job + " &",
		"set -m; (" + job + " &) &",
		"setsid " + job,
		"timeout 1h setsid -w " + job + " | cat",
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		done, pids := f.startPrinting(ctx, t, command)
		cancel(executor.Stop{Outcome: task.Canceled, Reason: "canceled by admin"})
		want(t, await(t, done), task.Canceled, "canceled by admin")
		wantGone(t, pids)
	}
}

func TestRunLastsAsLongAsItsSession(t *testing.T) {
	t.Parallel()
	needSetsid(t)
	f := newFixture(t)
	for _, command := range []string{
		"set -m; (sleep 0.3; echo late) 2>/dev/null & exit",
		// Its parent leaves for a session of its own, so the helper never adopts it.
		"(set -m; (sleep 0.5; echo late) & exec setsid sleep 2) & sleep 0.1",
	} {
		wantOutput(t, f.Run(task.Spec{Command: command, Shell: "bash"}), "late\n")
	}
}

func TestDaemonOutlivesACancel(t *testing.T) {
	t.Parallel()
	needSetsid(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	done, pids := newFixture(t).startPrinting(ctx, t, `echo $(setsid -f sh -c 'echo $$; exec sleep 600 >&-'); sleep 600`)
	cancel(executor.Stop{Outcome: task.Canceled, Reason: "canceled by admin"})
	want(t, await(t, done), task.Canceled, "canceled by admin")
	if !isAlive(pids[0]) {
		t.Fatal("the daemon was killed")
	}
	kill(t, pids[0], syscall.SIGKILL)
}

func TestProcessThatLeftTheSessionDelaysNothing(t *testing.T) {
	t.Parallel()
	needSetsid(t)
	f := newFixture(t)
	for _, command := range []string{
		"setsid sleep 600 & echo $!",
		"(sleep 0.2 & exec setsid sleep 600) & echo $!", // leaves a zombie in the session
	} {
		done, pids := f.startPrinting(t.Context(), t, command)
		want(t, <-done, task.Succeeded, "")
		kill(t, pids[0], syscall.SIGKILL) // fails unless it was let go
	}
	want(t, f.Run(task.Spec{Command: "setsid yes &"}), task.Succeeded, "")
}

func TestPermit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	otherDone, otherPids := f.startPrinting(t.Context(), t, stubborn)

	permit := executortest.Permit()
	done, pids := f.startPrintingUnder(t.Context(), t, permit, stubborn)
	permit.Revoke()
	want(t, await(t, done), task.Interrupted, "could not renew its lease")
	wantGone(t, pids[1:])
	if permit.Extend(time.Now().Add(time.Hour)) || permit.Live() {
		t.Error("a revoked permit was revived")
	}

	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	for _, spec := range []task.Spec{{Command: stubborn, Shell: "bash"}, get(silent)} {
		permit = executor.NewPermit(time.Now().Add(200 * time.Millisecond))
		want(t, await(t, f.Start(t.Context(), permit, jobOf(spec))), task.Interrupted, "could not renew its lease")
		if permit.Extend(time.Now().Add(time.Hour)) {
			t.Error("an expired permit was revived")
		}
	}

	f.Close()
	want(t, <-otherDone, task.Interrupted, "the node shut down")
	wantGone(t, otherPids)
	want(t, f.Run(task.Spec{Command: "true"}), task.Interrupted, "the node shut down")
}

func TestExtendedPermitKeepsItsCommands(t *testing.T) {
	t.Parallel()
	patiently(t, func(life time.Duration) bool {
		f := newFixture(t)
		permit := executor.NewPermit(time.Now().Add(life))
		job := jobOf(task.Spec{Command: "echo; sleep " + strconv.Itoa(int(life.Seconds())+1)})
		done := f.Start(t.Context(), permit, job)
		testkit.Eventually(t, "it runs", func() bool { return job.Output.Size() > 0 || !permit.Live() })
		permit.Extend(time.Now().Add(time.Hour))
		return (<-done).Outcome == task.Succeeded && permit.Live()
	})
}

func TestKilledHelperLeavesNothingAndIsReplaced(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	done, pids := f.startPrinting(t.Context(), t, stubborn)
	kill(t, pids[0], syscall.SIGKILL)
	want(t, <-done, task.Interrupted, "helper process died")
	wantGone(t, pids)
	wantOutput(t, f.Run(task.Spec{Command: "echo again"}), "again\n")
}

func TestStoppedHelperIsContinued(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, pids := f.startPrinting(t.Context(), t, stubborn)
	kill(t, pids[0], syscall.SIGSTOP)
	wantOutput(t, f.RunWithin(t, time.Minute, task.Spec{Command: "echo $PPID"}), strconv.Itoa(pids[0])+"\n")
	if !isAlive(pids[1]) {
		t.Error("the other command died")
	}
}

func TestStartWaitsForAHelperThatCannotStartYet(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	environ := f.commands.environ
	f.commands.environ = []string{"GOMEMLIMIT=none"} // Go aborts at once, as it does without threads
	done := f.Start(t.Context(), executortest.Permit(), jobOf(task.Spec{Command: "echo started"}))
	testkit.Eventually(t, "a helper has crashed", func() bool {
		f.commands.mu.Lock()
		defer f.commands.mu.Unlock()
		if f.commands.link == nil {
			return false
		}
		f.commands.environ = environ
		return true
	})
	wantOutput(t, await(t, done), "started\n")
}

func TestHelperOutlastsSignalsThatCommandsDoNot(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		done, pids := f.startPrinting(t.Context(), t, sleeper)
		kill(t, pids[0], signal)
		wantOutput(t, f.Run(task.Spec{Command: "echo $PPID"}), strconv.Itoa(pids[0])+"\n")
		kill(t, pids[1], signal)
		want(t, <-done, task.Failed, "exit status "+strconv.Itoa(128+int(signal)))
	}
}

func TestStartWaitsForDescriptors(t *testing.T) {
	f, url := newFixture(t), serve(t, func(http.ResponseWriter, *http.Request) {})
	done, pids := f.startPrinting(t.Context(), t, "echo $$; exec sleep 600")
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	command := f.Start(t.Context(), executortest.Permit(), jobOf(task.Spec{Command: "true"}))
	request := f.Start(t.Context(), executortest.Permit(), jobOf(get(url)))
	got := f.RunWithin(t, 300*time.Millisecond, task.Spec{Command: "true"})
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	want(t, got, task.TimedOut, "too many open files")
	want(t, await(t, command), task.Succeeded, "")
	want(t, await(t, request), task.Succeeded, "")
	kill(t, pids[0], syscall.SIGTERM)
	want(t, <-done, task.Failed, "SIGTERM")
}

func readFile(path string) func() []byte {
	return func() []byte {
		data, _ := os.ReadFile(path)
		return data
	}
}
