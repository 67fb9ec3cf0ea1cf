package command

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

// hangingFile makes a program that cannot be opened, as on a hung mount, until
// release. If it is ever run it leaves a mark.
func hangingFile(t *testing.T) (path string, release func()) {
	path = filepath.Join(t.TempDir(), "HUNG")
	syscall.ForkLock.RLock() // another test's fork would keep it open for writing
	err := os.WriteFile(path, []byte("#!/bin/sh\ntouch $0.ran\n"), 0o700)
	syscall.ForkLock.RUnlock()
	file, openErr := os.Open(path)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		t.Skipf("cannot take a lease on a file here: %v", err)
	}
	return path, func() { _, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) }
}

func wantNotRun(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path + ".ran"); err == nil {
		t.Error("the command started late")
	}
}

func TestWhatHangsBeforeTheStartEndsWithTheRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	shell, release := hangingFile(t)
	secrets := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(secrets, "PIPE"), 0o600); err != nil {
		t.Fatal(err)
	}
	f.Secrets = secret.NewSource(nil, secrets)
	url := serve(t, nil)
	for waitsFor, spec := range map[string]task.Spec{
		"shell " + shell:             {Command: "true", Shell: shell},
		"env A: read secret PIPE":    {Command: "true", Env: map[string]string{"A": "${secret:PIPE}"}},
		"http.url: read secret PIPE": get(url + "/${secret:PIPE}"),
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		permit := executortest.Permit()
		canceled, revoked := f.Start(ctx, executortest.Permit(), jobOf(spec)), f.Start(t.Context(), permit, jobOf(spec))
		want(t, f.RunWithin(t, 300*time.Millisecond, spec), task.TimedOut, waitsFor+": timed out after 300ms")
		wantOutput(t, f.Run(task.Spec{Command: "echo other", Shell: "sh"}), "other\n")
		cancel(executor.Stop{Outcome: task.Canceled, Reason: "canceled by admin"})
		want(t, await(t, canceled), task.Canceled, "canceled by admin")
		permit.Revoke()
		want(t, await(t, revoked), task.Interrupted, "could not renew its lease")
	}
	release()
	want(t, f.Run(task.Spec{Command: "sleep 0.1"}), task.Succeeded, "")
	wantNotRun(t, shell)
}

// The mount hangs just after the node has tried it.
func TestForkThatHangsIsKilledAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, pids := f.startPrinting(t.Context(), t, stubborn)
	shell, release := hangingFile(t)
	job := jobOf(task.Spec{Command: "true"})
	start := &launch{Shell: shell, Deadline: now() + instant(time.Hour)}

	job.Permit, job.Secrets = executortest.Permit(), f.Secrets.Resolver()
	_, err := f.commands.execute(t.Context(), &job, start)
	if err == nil || err.Error() != "start shell "+shell+": the file system does not answer" {
		t.Errorf("got %v", err)
	}
	release()
	wantOutput(t, f.Run(task.Spec{Command: "sleep 0.1; echo $PPID"}), strconv.Itoa(pids[0])+"\n")
	wantNotRun(t, shell)
}

// freeze holds every thread of a process as a debugger does, which SIGCONT does
// not undo. They can still be killed.
func freeze(t *testing.T, pid int) (thaw func()) {
	ctx, thaw := context.WithCancel(t.Context())
	frozen := make(chan error)
	go func() {
		runtime.LockOSThread() // the tracer
		threads, err := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/task")
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			err = errors.Join(err, unix.PtraceSeize(id), unix.PtraceInterrupt(id))
			// The tracer's end would let go too, but Go never ends its first thread.
			defer func() { _ = unix.PtraceDetach(id) }()
		}
		frozen <- err
		<-ctx.Done()
	}()
	if err := <-frozen; err != nil {
		t.Skipf("cannot trace a process here: %v", err)
	}
	return thaw
}

func TestNodeEnforcesForAHungHelperAndReplacesIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const life = 4 * time.Second
	_, results := startNode(t, script{Life: life, Tasks: []task.Spec{
		{Command: "exec >pids; " + stubborn, Shell: "bash", Dir: dir},
		{Command: "echo again"},
	}})
	pids := printedPids(t, readFile(filepath.Join(dir, "pids")))
	freeze(t, pids[0])
	waitUntilGone(t, pids[1:])
	if !isAlive(pids[0]) {
		t.Error("the command lived as long as the helper")
	}
	testkit.Eventually(t, "another helper works", func() bool { return bytes.Contains(results(), []byte("||again")) })
	if !bytes.HasPrefix(results(), []byte("stuck|the node's helper process does not answer")) {
		t.Errorf("got %q", results())
	}
	if !bytes.Contains(results(), []byte("interrupted|the node could not renew its lease")) {
		t.Errorf("the run does not say why it was killed: %q", results())
	}
}

// deafen has the helper get no more orders, so that only the node knows why a run must end.
func (f *fixture) deafen(t *testing.T) {
	l := f.commands.link
	testkit.Eventually(t, "the node knows each command's session", func() bool {
		return !slices.ContainsFunc(l.pendingRuns(), func(p *pending) bool { return p.sessions.Load() == nil })
	})
	l.sending.Lock()
	t.Cleanup(l.sending.Unlock)
}

func TestRunThatTheNodeKilledIsNoFailure(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	permit := executortest.Permit()
	ctx, cancel := context.WithCancelCause(t.Context())
	revoked, _ := f.startPrintingUnder(t.Context(), t, permit, sleeper)
	canceled, _ := f.startPrinting(ctx, t, sleeper)
	f.deafen(t)

	permit.Revoke()
	cancel(executor.Stop{Outcome: task.Canceled, Reason: "canceled by admin"})
	want(t, await(t, revoked), task.Interrupted, "could not renew its lease")
	want(t, await(t, canceled), task.Canceled, "canceled by admin")
}

func TestHelperThatWakesLateReportsWhatEndedEachRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	endedPermit, killedPermit := executortest.Permit(), executortest.Permit()
	ended, endedPids := f.startPrintingUnder(t.Context(), t, endedPermit, sleeper)
	killed, killedPids := f.startPrintingUnder(t.Context(), t, killedPermit, "sleep 600 & echo $PPID $!")
	f.deafen(t)
	thaw := freeze(t, endedPids[0])

	kill(t, endedPids[1], syscall.SIGTERM)
	waitUntilGone(t, endedPids[1:])
	endedPermit.Revoke()
	killedPermit.Revoke()
	waitUntilGone(t, killedPids[1:])
	thaw()
	want(t, await(t, killed), task.Interrupted, "could not renew its lease") // though its shell exited with 0
	want(t, await(t, ended), task.Failed, "exit status 143")
}

func TestCommandsDieWithTheirNodeWhileTheHelperIsStopped(t *testing.T) {
	t.Parallel()
	node, _, pids := startStubbornNode(t, time.Hour)
	kill(t, node.Process.Pid, syscall.SIGSTOP)
	kill(t, pids[0], syscall.SIGSTOP)
	kill(t, node.Process.Pid, syscall.SIGKILL)
	waitUntilGone(t, pids)
}

func TestCommandThatTheHelperNeverToldOfIsFound(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	job := jobOf(task.Spec{Command: stubborn, Shell: "bash"})
	job.Task.State.Number = int64(os.Getpid()) // unlike the other tests' runs
	done := f.Start(t.Context(), executortest.Permit(), job)
	pids := printedPids(t, func() []byte { return job.Output.Snapshot().Kept })
	run := f.commands.link.pendingRuns()[0]
	testkit.Eventually(t, "the node forgets the session", func() bool { return run.sessions.Swap(nil) != nil })

	kill(t, pids[0], syscall.SIGKILL)
	want(t, await(t, done), task.Interrupted, "helper process died")
	wantGone(t, pids)
}
