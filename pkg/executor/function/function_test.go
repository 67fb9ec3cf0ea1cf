package function

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/task"
)

var (
	spec = task.Spec{Func: "f"}
	want = executortest.Want
)

func runnerOf(f Func) *executortest.Runner {
	kind := New(0)
	kind.stuckAfter = time.Millisecond
	kind.Add(spec.Func, f)
	return executortest.NewRunner(kind)
}

type brokenError struct{ text string }

func (e *brokenError) Error() string { return e.text }

func TestHoweverAFunctionEndsItsRunHasAResult(t *testing.T) {
	const stack = "function_test.go"
	for _, c := range []struct {
		end               func() error
		outcome           task.Outcome
		inError, inOutput string
	}{
		{func() error { return nil }, task.Succeeded, "", ""},
		{func() error { return errors.New("no\nmail") }, task.Failed, "no mail", ""},
		{func() error { return errors.New("") }, task.Failed, "returned an error", ""},
		{func() error { return context.Canceled }, task.Failed, "context canceled", ""},
		{func() error { panic("boom") }, task.Failed, "panic: boom", stack},
		{func() error { panic(nil) }, task.Failed, "panic", stack},
		{func() error { return (*brokenError)(nil) }, task.Failed, "nil pointer", stack},
		{func() error { runtime.Goexit(); return nil }, task.Failed, "runtime.Goexit", stack},
	} {
		got := runnerOf(func(_ context.Context, job *executor.Job) error {
			fmt.Fprint(job.Output, "began\n")
			return c.end()
		}).Run(spec)
		want(t, got, c.outcome, c.inError)
		output := string(got.Output.Kept)
		if !strings.HasPrefix(output, "began\n") || !strings.Contains(output, c.inOutput) {
			t.Errorf("%q: got the output %s", c.inError, output)
		}
	}
	want(t, runnerOf(nil).Run(task.Spec{Func: "other"}), task.Failed, "no function other")
}

func TestTimeoutIsTheContextsDeadline(t *testing.T) {
	executortest.Patiently(t, func(life time.Duration) bool {
		var seen error
		got := runnerOf(func(ctx context.Context, _ *executor.Job) error {
			<-ctx.Done()
			seen = ctx.Err()
			return nil
		}).RunWithin(t, life/20, spec)
		want(t, got, task.TimedOut, "timed out after")
		if seen != nil && !errors.Is(seen, context.DeadlineExceeded) {
			t.Errorf("the context ended with %v", seen)
		}
		return seen != nil
	})
}

type stuckReports chan string

func (stuckReports) CancelWith(context.CancelCauseFunc) {}
func (s stuckReports) Stuck(why string)                 { s <- why }

func TestFunctionThatIgnoresItsContextIsReportedAndWaitedFor(t *testing.T) {
	contexts, release, stuck := make(chan context.Context), make(chan struct{}), make(stuckReports)
	runner := runnerOf(func(ctx context.Context, _ *executor.Job) error {
		contexts <- ctx
		<-release
		return errors.New("too late")
	})
	permit, job := executortest.Permit(), executortest.JobOf(spec)
	job.Owner = stuck
	done := runner.Start(t.Context(), permit, job)
	ctx := <-contexts

	permit.Revoke()
	if why := <-stuck; !strings.Contains(why, "function f ignores its context") {
		t.Errorf("it is stuck because %s", why)
	}
	if !errors.Is(context.Cause(ctx), executor.Lapsed) || len(done) > 0 {
		t.Fatalf("the context's cause is %v, and %d runs have ended", context.Cause(ctx), len(done))
	}
	close(release)
	got := executortest.Await(t, done)
	want(t, got, task.Interrupted, "could not renew its lease")
	if string(got.Output.Kept) != "error: too late\n" {
		t.Errorf("got the output %q", got.Output.Kept)
	}
}
