package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickrun/tickrun/pkg/health"
)

const (
	// choresEvery is how often a tick that stays open sends and prunes.
	choresEvery = 5 * time.Second
	// A tick prunes for pruneTime, and for longer the more runs it added.
	pruneTime, pruneTimePerRun = 100 * time.Millisecond, 100 * time.Microsecond
	selfPingEvery              = 30 * time.Second
)

// chores is what a tick does beside its runs. It must all be over before the
// tick answers, since a serverless host then stops the CPU.
type chores struct {
	ctx       context.Context
	cancel    context.CancelFunc
	running   sync.WaitGroup
	busy      atomic.Bool
	last      time.Time
	greeted   bool
	prunedFor int // runs of the tick that pruning has allowed for
}

// startChores starts, in the background, whatever is due.
func (t *Tick) startChores() {
	c := &t.chores
	if !c.greeted && t.kind != fromPerson {
		c.greeted = true
		c.running.Go(t.greet)
	}
	t.mu.Lock()
	due := t.events || time.Since(c.last) >= choresEvery
	t.mu.Unlock()
	if due && c.busy.CompareAndSwap(false, true) {
		c.last = time.Now()
		c.running.Go(func() {
			defer c.busy.Store(false)
			t.doChores()
		})
	}
}

func (t *Tick) finishChores() {
	t.chores.running.Wait()
	if t.err == nil {
		t.doChores()
	}
}

func (t *Tick) doChores() {
	c := &t.chores
	t.mu.Lock()
	events, runs := t.events, t.result.Claimed
	t.events = false
	t.mu.Unlock()

	var sending sync.WaitGroup
	sending.Go(func() { t.engine.deliver(c.ctx, events, t.kind != fromPerson) })
	if t.kind != fromPerson {
		t.engine.prune(c.ctx, pruneTime+time.Duration(runs-c.prunedFor)*pruneTimePerRun)
		c.prunedFor = runs
	}
	sending.Wait()
}

// greet tells the cluster, and any outside monitor, that a tick came and works.
func (t *Tick) greet() {
	e, ctx := t.engine, t.chores.ctx
	if e.announcing.allows(time.Second) {
		if err := e.announce(ctx, true); err != nil {
			e.log.Warn("cannot note the tick", "error", err)
			return
		}
	}
	if e.pingURL != "" && (t.kind == fromTicker || e.pinging.allows(selfPingEvery)) {
		e.ping(ctx)
	}
}

// ping keeps quiet while tasks cannot work, so that the monitor raises the alarm.
func (e *Engine) ping(ctx context.Context) {
	if report := health.Check(ctx, e.store, e.Node()); report.StopsPing() {
		e.log.Warn("not pinging the monitor", "troubles", report.Summary())
		return
	}
	if err := e.sender.Ping(ctx, e.pingURL); err != nil {
		e.log.Warn("cannot ping the monitor", "error", err)
	}
}

func (e *Engine) prune(ctx context.Context, allowance time.Duration) {
	for start, more := time.Now(), true; more && time.Since(start) < allowance && ctx.Err() == nil && !e.Draining(); {
		var err error
		if more, err = e.store.Prune(ctx, e.retention); err != nil {
			e.log.Warn("cannot prune", "error", err)
			return
		}
	}
}
