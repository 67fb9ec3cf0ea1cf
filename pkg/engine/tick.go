package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

const maxOpenTicks = 1000

// TickResult counts what a tick did. Failed is every run that did not succeed.
type TickResult struct{ Claimed, Succeeded, Failed, Swept int }

// origin is what asked for a tick.
type origin int

const (
	fromTicker origin = iota
	// fromSelf stays open for its whole window, and then leaves to its successor
	// whatever it could not claim.
	fromSelf
	// fromPerson serves given tasks and what follows from them, and no schedule.
	fromPerson
	origins // counts them
)

// Tick is a tick under way. It goes on whether or not anybody waits for it.
type Tick struct {
	engine *Engine
	origin origin
	done   chan struct{}
	// recorded wakes the tick when recording its runs has given it more to do.
	recorded signal
	// room wakes it when the node may be able to start what it could not.
	room signal

	horizon, deadline task.Time
	// leave gives up the tick's place among those that are open.
	leave func()

	// These belong to the tick's goroutine; see loop.go.
	clock        store.Clock
	state        tickState
	housekeeping housekeeping

	mu       sync.Mutex
	active   int // runs claimed and not yet recorded
	followOn []int64
	events   bool // its runs have caused notifications since it last sent any
	result   TickResult
	err      error
}

// Tick sweeps, then runs what is due and what comes due inside the window, at
// most MaxWindow; nil is the default window. It returns once the database has
// answered the sweep, and ctx matters no longer than that.
func (e *Engine) Tick(ctx context.Context, window *time.Duration) (*Tick, error) {
	return e.begin(ctx, fromTicker, window, nil)
}

// Serve is a tick for these tasks alone: it runs their waiting manual runs or
// backfills, if this node can and they are free, and the tasks chained to them.
func (e *Engine) Serve(ctx context.Context, taskIDs ...int64) (*Tick, error) {
	return e.begin(ctx, fromPerson, new(time.Duration(0)), taskIDs)
}

// Done is closed when the tick is over.
func (t *Tick) Done() <-chan struct{} { return t.done }

// Wait returns when the tick's runs are recorded and its notifications tried.
func (t *Tick) Wait() (TickResult, error) {
	<-t.done
	return t.result, t.err
}

func (e *Engine) begin(ctx context.Context, from origin, window *time.Duration, followOn []int64) (*Tick, error) {
	if err := e.admit(from); err != nil {
		return nil, err
	}
	t := &Tick{
		engine: e, origin: from, followOn: followOn,
		done: make(chan struct{}), recorded: newSignal(), room: newSignal(),
	}
	t.leave = sync.OnceFunc(func() { e.openTicks[from].Add(-1) })
	t.housekeeping.ctx, t.housekeeping.cancel = e.budget.context()
	if err := t.open(ctx, window); err != nil {
		t.close()
		return nil, err
	}
	go t.run()
	return t, nil
}

func (t *Tick) run() {
	defer t.close()
	if t.origin == fromTicker {
		// Past its window a tick stays only for its runs, and those are capped.
		leaving := time.AfterFunc(max(t.clock.Until(t.horizon), time.Minute), t.leave)
		defer leaving.Stop()
	}
	// After the loop no run is left that could write t.err or t.result.
	if err := t.loop(); err != nil {
		t.err = err
	}
	t.finishHousekeeping()
	if t.origin == fromTicker {
		r := t.result
		t.engine.log.Info("tick", "claimed", r.Claimed, "succeeded", r.Succeeded, "failed", r.Failed, "swept", r.Swept)
	}
}

func (e *Engine) admit(from origin) error {
	e.admitting.Lock()
	defer e.admitting.Unlock()
	if e.Draining() {
		return ErrDraining
	}
	// Each origin has its own count, so that manual runs cannot shut ticks out.
	if from != fromSelf && e.openTicks[from].Load() >= maxOpenTicks {
		return ErrBusy
	}
	e.openTicks[from].Add(1)
	e.ticks.Add(1)
	return nil
}

func (t *Tick) close() {
	t.housekeeping.cancel()
	t.leave()
	close(t.done)
	t.engine.ticks.Done()
}

func (t *Tick) open(ctx context.Context, window *time.Duration) error {
	again, err := t.sweep(ctx)
	if err != nil {
		return fmt.Errorf("tick: %w", err)
	}
	now := t.clock.Now()
	t.horizon = defaultHorizon(now)
	if window != nil {
		t.horizon = now.Add(min(*window, MaxWindow))
	}
	t.deadline = t.engine.budget.deadline(now)
	if t.deadline != 0 {
		t.horizon = min(t.horizon, t.deadline)
	}
	// On a slow database a tick may get only one claim, so no lane is always first.
	turn := t.engine.turns[t.origin].Add(1) - 1
	t.state = tickState{origin: t.origin, horizon: t.horizon, turn: int(turn)}
	if t.origin != fromPerson {
		t.state.sweepAt = again
	}
	t.housekeeping.last = time.Now()
	return nil
}

// sweep returns when to sweep again for leases that were given time to renew, or zero.
func (t *Tick) sweep(ctx context.Context) (again task.Time, err error) {
	swept, err := t.engine.store.Sweep(ctx)
	if swept.Stalled > 0 {
		t.engine.log.Warn("ended database sessions that had stalled inside a query", "count", swept.Stalled)
	}
	if err != nil {
		return 0, err
	}
	ended := append(swept.Lost, swept.Expired...)
	for i := range ended {
		t.engine.logRun(&ended[i])
	}
	t.clock = swept.Clock
	t.mu.Lock()
	defer t.mu.Unlock()
	t.result.Swept += len(swept.Lost)
	t.events = t.events || len(ended) > 0
	t.followOn = append(t.followOn, swept.FollowOn...)
	return swept.Again, nil
}

func (t *Tick) addRuns(runs int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active += runs
	t.result.Claimed += runs
}

func (t *Tick) addFollowOns(taskIDs []int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.followOn = append(t.followOn, taskIDs...)
}

// settlement is what became of some of a tick's runs.
type settlement struct {
	runs, succeeded int
	neither         int // were left open, or found no work
	followOn        []int64
	dueAgain        bool // something may now be due inside the window
	events          bool
	err             error // why some could not be recorded
}

func (t *Tick) settled(s *settlement) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active -= s.runs
	t.result.Succeeded += s.succeeded
	t.result.Failed += s.runs - s.succeeded - s.neither
	t.followOn = append(t.followOn, s.followOn...)
	t.events = t.events || s.events
	if s.err != nil {
		t.err = s.err
	}
	if t.active == 0 || s.dueAgain || s.events || len(s.followOn) > 0 {
		t.recorded.send()
	}
}

// SelfTick ticks the node until it drains.
func (e *Engine) SelfTick() {
	// Each tick sweeps, so they come often enough to free a dead node's runs on time.
	period := min(max(e.store.LeaseDuration()/6, time.Second), 5*time.Second)
	e.tickEvery.Store(int64(period))
	for failing := false; !e.Draining(); {
		next := time.After(period)
		// The windows overlap, so that no slot falls between two.
		_, err := e.begin(e.draining, fromSelf, new(period+pollEvery), nil)
		if err != nil && !failing && !e.Draining() {
			e.log.Error("cannot tick", "error", err)
		}
		failing = err != nil
		if failing {
			next = time.After(time.Second)
		}
		select {
		case <-next:
		case <-e.draining.Done():
		}
	}
}
