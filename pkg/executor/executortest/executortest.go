// Package executortest runs jobs for the tests of a kind.
package executortest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/task"
)

// Planted is the value of ${secret:KEY}.
const Planted = `s3cr3t +/"value`

// Runner runs each job with the kind that its definition selects.
type Runner struct {
	Kinds   map[task.Kind]executor.Kind
	Secrets *secret.Source
}

// NewRunner returns a Runner, which the caller must close.
func NewRunner(kinds ...executor.Kind) *Runner {
	r := &Runner{
		Kinds:   map[task.Kind]executor.Kind{},
		Secrets: secret.NewSource([]string{"TICKRUN_SECRET_KEY=" + Planted}, ""),
	}
	for _, kind := range kinds {
		r.Kinds[kind.Traits().Kind] = kind
	}
	return r
}

// Close closes the kinds.
func (r *Runner) Close() {
	for _, kind := range r.Kinds {
		kind.Close()
	}
}

// Permit lasts longer than any test.
func Permit() *executor.Permit { return executor.NewPermit(time.Now().Add(time.Hour)) }

// JobOf is run 42 of a task whose name needs escaping, for 09:00 UTC on 1 March 2027.
func JobOf(spec task.Spec) executor.Job {
	spec.Name = "备份 a+b"
	start := task.Start{Slot: task.At(time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)), Attempt: 1}
	return executor.Job{
		Task:    &task.Task{Spec: spec, State: task.State{Number: 42, Current: &task.Flight{Start: start}}},
		Timeout: 10 * time.Minute,
		Output:  new(executor.Capture),
	}
}

// RunJob runs a job under a permit.
func (r *Runner) RunJob(ctx context.Context, permit *executor.Permit, job executor.Job) task.Result {
	job.Permit = permit
	return executor.Run(ctx, r.Kinds[job.Spec().Kind()], r.Secrets, &job)
}

// RunUnchecked hands a job straight to its kind, as when the node is stopped just after its own checks.
func (r *Runner) RunUnchecked(ctx context.Context, permit *executor.Permit, job executor.Job) task.Result {
	job.Permit, job.Deadline, job.Secrets = permit, time.Now().Add(time.Hour), r.Secrets.Resolver()
	return r.Kinds[job.Spec().Kind()].Run(ctx, &job)
}

// Run runs a definition, and lets nothing cut it short.
func (r *Runner) Run(spec task.Spec) task.Result {
	return r.RunJob(context.Background(), Permit(), JobOf(spec))
}

// Start is RunJob in the background.
func (r *Runner) Start(ctx context.Context, permit *executor.Permit, job executor.Job) <-chan task.Result {
	done := make(chan task.Result, 1)
	go func() { done <- r.RunJob(ctx, permit, job) }()
	return done
}

// RunWithin runs a definition with a timeout.
func (r *Runner) RunWithin(t *testing.T, timeout time.Duration, spec task.Spec) task.Result {
	t.Helper()
	job := JobOf(spec)
	job.Timeout = timeout
	return Await(t, r.Start(t.Context(), Permit(), job))
}

// Await fails the test, where a bare receive would hang it.
func Await(t *testing.T, done <-chan task.Result) task.Result {
	t.Helper()
	select {
	case got := <-done:
		return got
	case <-time.After(45 * time.Second):
		t.Fatal("the run does not end")
		return task.Result{}
	}
}

// Want checks a result's outcome and a part of its error.
func Want(t testing.TB, got task.Result, outcome task.Outcome, inError string) {
	t.Helper()
	errorFits := strings.Contains(got.Error, inError) && (got.Error == "") == (outcome == task.Succeeded)
	if got.Outcome != outcome || !errorFits {
		t.Fatalf("got %s, %q, output %.200q; want %s, %q", got.Outcome, got.Error, got.Output.Kept, outcome, inError)
	}
}

// WantOutput checks that a run succeeded with this output.
func WantOutput(t testing.TB, got task.Result, output string) {
	t.Helper()
	Want(t, got, task.Succeeded, "")
	if string(got.Output.Kept) != output {
		t.Fatalf("got output %q, want %q", got.Output.Kept, output)
	}
}

// Patiently repeats a scenario that must get going within a permit's life,
// with a longer one each time that the machine was too busy.
func Patiently(t *testing.T, inTime func(life time.Duration) bool) {
	t.Helper()
	for life := time.Second; !inTime(life); life *= 2 {
		if life > time.Minute {
			t.Fatal("the scenario never worked")
		}
	}
}

// Serve starts a server on loopback for the length of the test.
func Serve(t testing.TB, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// Get is a task that requests url.
func Get(url string) task.Spec { return task.Spec{HTTP: &task.HTTP{URL: url}} }

// Burst calls run b.N times, 64 at once.
func Burst(b *testing.B, run func() bool) {
	b.ReportAllocs()
	var started atomic.Int64
	var workers sync.WaitGroup
	for range 64 {
		workers.Go(func() {
			for started.Add(1) <= int64(b.N) {
				if !run() {
					b.Error("a run failed")
				}
			}
		})
	}
	workers.Wait()
}

// Benchmark runs a definition in a Burst.
func (r *Runner) Benchmark(spec task.Spec) func(*testing.B) {
	return func(b *testing.B) {
		job := JobOf(spec)
		Burst(b, func() bool {
			own := job
			own.Output = new(executor.Capture)
			return r.RunJob(b.Context(), Permit(), own).Outcome == task.Succeeded
		})
	}
}
