package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickrun/tickrun/pkg/health"
)

const (
	// housekeepingEvery is how often a tick that stays open sends and prunes.
	housekeepingEvery = 5 * time.Second
	// A tick prunes for pruneTime, and for longer the more runs it added.
	pruneTime, pruneTimePerRun = 100 * time.Millisecond, 100 * time.Microsecond
	selfPingEvery              = 30 * time.Second
)

// housekeeping is what a tick does beside its runs: it announces itself, sends
// notifications and prunes. It must all be over before the tick answers, since a
// serverless host then stops the CPU.
type housekeeping struct {
	ctx       context.Context
	cancel    context.CancelFunc
	running   sync.WaitGroup
	busy      atomic.Bool
	last      time.Time
	announced bool
	prunedFor int // runs of the tick that pruning has allowed for
}

// startHousekeeping starts, in the background, whatever is due.
func (t *Tick) startHousekeeping() {
	h := &t.housekeeping
	if !h.announced && t.origin != fromPerson {
		h.announced = true
		h.running.Go(t.announce)
	}
	t.mu.Lock()
	due := t.events || time.Since(h.last) >= housekeepingEvery
	t.mu.Unlock()
	if due && h.busy.CompareAndSwap(false, true) {
		h.last = time.Now()
		h.running.Go(func() {
			defer h.busy.Store(false)
			t.notifyAndPrune()
		})
	}
}

func (t *Tick) finishHousekeeping() {
	t.housekeeping.running.Wait()
	if t.err == nil {
		t.notifyAndPrune()
	}
}

func (t *Tick) notifyAndPrune() {
	h := &t.housekeeping
	t.mu.Lock()
	events, runs := t.events, t.result.Claimed
	t.events = false
	t.mu.Unlock()

	var sending sync.WaitGroup
	sending.Go(func() { t.engine.deliver(h.ctx, events, t.origin != fromPerson) })
	if t.origin != fromPerson {
		t.engine.prune(h.ctx, pruneTime+time.Duration(runs-h.prunedFor)*pruneTimePerRun)
		h.prunedFor = runs
	}
	sending.Wait()
}

// announce tells the cluster, and any outside monitor, that a tick came and works.
func (t *Tick) announce() {
	e, ctx := t.engine, t.housekeeping.ctx
	if e.announcing.allows(time.Second) {
		if err := e.announce(ctx, true); err != nil {
			e.log.Warn("cannot note the tick", "error", err)
			return
		}
	}
	if e.pingURL != "" && (t.origin == fromTicker || e.pinging.allows(selfPingEvery)) {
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
	start := time.Now()
	for time.Since(start) < allowance && ctx.Err() == nil && !e.Draining() {
		more, err := e.store.Prune(ctx, e.retention)
		if err != nil {
			e.log.Warn("cannot prune", "error", err)
			return
		}
		if !more {
			return
		}
	}
}
