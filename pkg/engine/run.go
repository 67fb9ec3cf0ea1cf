package engine

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// run is a claimed run, from its claim until it is recorded.
type run struct {
	task   *task.Task // as claimed; never changed
	tick   *Tick
	lease  *lease
	clock  store.Clock
	output executor.Capture
	ending task.Ending

	shared   int64 // how much output other nodes can read; the watcher's own
	sharedAt time.Time

	mu      sync.Mutex
	started time.Time // zero unless it is executing
	cancel  context.CancelCauseFunc
	stop    error  // why it was canceled, which may be before it starts
	stuck   string // why it cannot be ended
}

func (e *Engine) execute(r *run) {
	started := time.Now()
	spec, flight := &r.task.Spec, r.task.State.Current
	result := e.executor.Run(e.running, r.lease.permit, executor.Job{
		Spec: spec, Number: r.task.State.Number, Attempt: flight.Attempt, Slot: flight.Slot.Std(),
		Timeout: cmp.Or(spec.Timeout.Std(), e.budget.defaultTimeout()), Output: &r.output, Cancelable: r,
	})
	r.ending = task.Ending{Result: result, StartedAt: r.clock.At(started), Exectime: time.Since(started)}

	r.mu.Lock()
	r.started, r.cancel = time.Time{}, nil
	r.mu.Unlock()
	r.lease.executing.Done()
	e.recorder.add(r)
}

// CancelWith is called by the executor as the run starts.
func (r *run) CancelWith(cancel context.CancelCauseFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.started, r.cancel = time.Now(), cancel; r.stop != nil {
		cancel(r.stop)
	}
}

// Stuck is called by the executor if it cannot end the run.
func (r *run) Stuck(why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stuck = why
}

func (r *run) cancelBecause(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stop = executor.Stop{Outcome: task.Canceled, Reason: reason}
	if r.cancel != nil {
		r.cancel(r.stop)
	}
}

// runningFor is zero before the run starts and after it ends.
func (r *run) runningFor() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.started.IsZero() {
		return 0
	}
	return time.Since(r.started)
}

func (e *Engine) logRun(r *task.Run) {
	level := slog.LevelInfo
	if r.Outcome.IsFailure() {
		level = slog.LevelWarn
	}
	if !e.log.Enabled(context.Background(), level) {
		return
	}
	// A record made by hand spares the walk up the stack, which no handler prints.
	record := slog.NewRecord(time.Now(), level, "run", 0)
	record.AddAttrs(slog.String("task", r.Task), slog.Int64("number", r.Number), slog.String("outcome", string(r.Outcome)),
		slog.Time("slot", r.Slot), slog.Int64("exectime_ms", int64(r.Exectime*1000)))
	if r.Attempt > 1 {
		record.AddAttrs(slog.Int("attempt", r.Attempt))
	}
	if r.Skipped+r.Missed > 0 {
		record.AddAttrs(slog.Int64("skipped", r.Skipped), slog.Int64("missed", r.Missed))
	}
	if r.Error != "" {
		record.AddAttrs(slog.String("error", r.Error))
	}
	_ = e.log.Handler().Handle(context.Background(), record) // as slog.Logger does, drop what cannot be logged
}
