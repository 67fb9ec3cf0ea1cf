package command

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

func leaving(command, dir string) task.Spec {
	return task.Spec{Command: command, Dir: dir, Background: task.BackgroundLeave}
}

func TestALeftDaemonOutlivesTheNodeAndMayPrint(t *testing.T) {
	t.Parallel()
	// It prints more than any pipe holds, once it is told to.
	const daemon = `(for i in $(seq 1200); do [ -e go ] && break; sleep 0.05; done
		head -c 3000000 /dev/zero && echo more >&2 && echo printed >done) & echo $PPID $! >pids`
	for name, then := range map[string]string{"quick": "", "followed": "; sleep 0.2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			tasks := []task.Spec{leaving(daemon+then+"; echo started", dir), {Command: "echo later"}}
			results, err := nodeCommand(t, script{Life: time.Hour, Tasks: tasks}).CombinedOutput()
			if err != nil || string(results) != "succeeded||started\nsucceeded||later\n" {
				t.Fatalf("got %q, %v", results, err)
			}
			pids := printedPids(t, readFile(filepath.Join(dir, "pids")))
			waitUntilGone(t, pids[:1])

			if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o600); err != nil {
				t.Fatal(err)
			}
			waitUntilGone(t, pids[1:])
			if got := string(readFile(filepath.Join(dir, "done"))()); got != "printed\n" {
				t.Errorf("the daemon ended with %q", got)
			}
		})
	}
}

func TestALaterCancelEndsOnlyItsOwnProcesses(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const daemon = "sleep 600 & echo $!"
	first := f.Run(leaving(daemon, ""))
	want(t, first, task.Succeeded, "")
	left := printedPids(t, func() []byte { return first.Output.Kept })
	defer kill(t, left[0], syscall.SIGKILL)

	ctx, cancel := context.WithCancelCause(t.Context())
	job := jobOf(leaving(daemon+"; wait", ""))
	done := f.Start(ctx, executortest.Permit(), job)
	own := printedPids(t, func() []byte { return job.Output.Snapshot().Kept })
	cancel(executor.Stop{Outcome: task.Canceled, Reason: "canceled by admin"})
	want(t, await(t, done), task.Canceled, "canceled by admin")
	wantGone(t, own)
	if !isAlive(left[0]) {
		t.Error("the first run's daemon has died")
	}
}

func TestTheReaderOfLeftOutputEndsWithItsWriter(t *testing.T) {
	t.Parallel()
	p, err := openPipes("", nil)
	if err != nil {
		t.Fatal(err)
	}
	pipeName, err := os.Readlink(filepath.Join("/proc/self/fd", strconv.Itoa(p.outputFD)))
	if err != nil {
		t.Skip("this system does not show whose a pipe is")
	}
	isRead := func() bool {
		inputs, _ := filepath.Glob("/proc/[0-9]*/fd/0")
		return slices.ContainsFunc(inputs, func(input string) bool {
			name, _ := os.Readlink(input)
			return name == pipeName
		})
	}
	p.discardRest()
	testkit.Eventually(t, "a process reads the pipe", isRead)
	p.close()
	testkit.Eventually(t, "it has ended", func() bool { return !isRead() })
}
