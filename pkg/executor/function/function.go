// Package function runs the Go functions of the program that hosts a node.
package function

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/task"
)

// DefaultLimit is the most functions in flight, unless New is given another.
const DefaultLimit = 256

// Func does the work of one run.
type Func func(context.Context, *executor.Job) error

// Kind calls functions by name.
type Kind struct {
	limit      int
	stuckAfter time.Duration // from the end of a function's context

	mu    sync.RWMutex
	funcs map[string]Func
	names []string // replaced for each change, and never nil
}

// New returns a Kind that has no function yet.
func New(limit int) *Kind {
	return &Kind{
		limit: cmp.Or(limit, DefaultLimit), stuckAfter: task.KillGrace, funcs: map[string]Func{}, names: []string{},
	}
}

// Add registers a function, at any time. It reports false if the name is taken.
func (k *Kind) Add(name string, f Func) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.funcs[name] != nil {
		return false
	}
	k.funcs[name] = f
	k.names = slices.Sorted(maps.Keys(k.funcs))
	return true
}

// Traits implements executor.Kind.
func (k *Kind) Traits() executor.Traits {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return executor.Traits{Kind: task.KindFunc, Limit: k.limit, Only: k.names}
}

// Warm has nothing to do.
func (k *Kind) Warm() {}

// Close has nothing to do, since a goroutine cannot be killed.
func (k *Kind) Close() {}

// Run returns only when the function has, so that its task stays held.
func (k *Kind) Run(ctx context.Context, job *executor.Job) task.Result {
	name := job.Spec().Func
	k.mu.RLock()
	f := k.funcs[name]
	k.mu.RUnlock()
	if f == nil {
		return executor.Failed(fmt.Errorf("this node has no function %s", name))
	}

	// The function gets its timeout as a deadline, which drivers and clients ask for.
	stoppable, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	own, release := context.WithDeadlineCause(stoppable, job.Deadline, executor.TimedOut(job.Timeout))
	defer release()

	// On a goroutine of its own, the function cannot take the caller's with it.
	done := make(chan task.Result, 1)
	go call(own, f, job, done)
	select {
	case result := <-done:
		return result
	case <-ctx.Done():
	}
	if time.Now().Before(job.Deadline) {
		stop(context.Cause(ctx))
	}
	select {
	case result := <-done:
		return result
	case <-time.After(k.stuckAfter):
	}
	const why = "the function %s ignores its context, which has ended (%v); if it never returns, restart its program"
	job.Stuck(fmt.Sprintf(why, name, context.Cause(ctx)))
	return <-done
}

// call sends one result, however the function ends.
func call(ctx context.Context, f Func, job *executor.Job, done chan<- task.Result) {
	var result task.Result
	defer func() {
		if result.Outcome == "" {
			result = crashed(job, recover())
		}
		done <- result
	}()
	err := f(ctx, job)
	result = resultOf(ctx, job, err)
}

// resultOf takes no nil for a success once ctx has ended, as a command's exit
// status is not: the work may have been cut short.
func resultOf(ctx context.Context, job *executor.Job, err error) task.Result {
	if !time.Now().Before(job.Deadline) {
		<-ctx.Done() // a connection may have met the deadline before the context did
	}
	switch {
	case ctx.Err() != nil:
		if err != nil {
			fmt.Fprintf(job.Output, "error: %v\n", err)
		}
		return executor.Stopped(ctx)
	case err != nil:
		return task.Result{Outcome: task.Failed, Error: cmp.Or(err.Error(), "the function returned an error")}
	}
	return task.Result{Outcome: task.Succeeded}
}

// crashed runs on the function's goroutine while its stack is still there.
func crashed(job *executor.Job, recovered any) task.Result {
	reason := "the function called runtime.Goexit"
	if recovered != nil {
		reason = fmt.Sprint("panic: ", recovered)
	}
	fmt.Fprintf(job.Output, "%s\n\n%s", reason, debug.Stack())
	return task.Result{Outcome: task.Failed, Error: reason}
}
