// Package engine is the tick: sweep, claim, execute, record. A node keeps
// nothing here that matters once its runs are recorded.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/notify"
	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/version"
)

// Reasons for refusing a tick.
var (
	ErrDraining = errors.New("this node is shutting down")
	ErrBusy     = fmt.Errorf("this node already has %d ticks or %[1]d manual runs open", maxOpenTicks)
)

// Options are a node's settings. Store and Node are required.
type Options struct {
	Store  *store.Store
	Log    *slog.Logger
	Node   string
	Labels map[string]string
	// Projects are those whose tasks it runs, and CloudIdentity those for which AllowLinkLocal holds.
	Projects, CloudIdentity task.NodeProjects
	// Budget is the longest that the host lets a request live: zero, or at
	// least MinBudget.
	Budget time.Duration
	// Kinds are all that the node runs. Close closes them.
	Kinds          []executor.Kind
	Secrets        *secret.Source
	AllowLinkLocal bool
	Retention      store.Retention
	PingURL        string
	// PublicURL, without a slash at its end, is where callbacks reach the cluster.
	PublicURL string
	// LogOutput, if set, tells how Log's lines are getting out.
	LogOutput LogOutput
}

// LogOutput is a log that drops lines rather than wait for its reader.
type LogOutput interface {
	Stalled() bool
	Dropped() int64
}

// Engine runs one node's ticks.
type Engine struct {
	store      *store.Store
	log        *slog.Logger
	logOutput  LogOutput
	node       task.Node
	placements []int64
	budget     budget
	retention  store.Retention
	pingURL    string

	kinds    map[task.Kind]executor.Kind
	secrets  *secret.Source
	sender   *notify.Sender
	lanes    []*lane
	recorder *recorder
	streamer *streamer
	held     held

	condition condition
	announcer announcer
	tickEvery atomic.Int64 // a duration, once the node ticks itself

	closing, closed atomic.Bool

	// claiming lets one claim go at a time, and guards lease.
	claiming sync.Mutex
	lease    *lease

	draining  context.Context // done once the node claims no more
	drain     context.CancelFunc
	running   context.Context // done once its runs must end
	interrupt context.CancelCauseFunc
	abandoned context.Context // done once it waits for nothing any more
	giveUp    context.CancelFunc

	admitting sync.Mutex // orders new ticks against Drain
	ticks     sync.WaitGroup
	openTicks [origins]atomic.Int64
	turns     [origins]atomic.Int64 // the source with which the next tick begins

	announcing, pinging throttle
}

// New announces the node and returns its Engine.
func New(ctx context.Context, o Options) (*Engine, error) {
	budget := budget(o.Budget)
	labels := map[string]string{}
	maps.Copy(labels, o.Labels)
	labels["node"] = o.Node
	e := &Engine{
		store: o.Store, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), budget: budget, pingURL: o.PingURL,
		logOutput: o.LogOutput, retention: cmp.Or(o.Retention, store.DefaultRetention),
		node: task.Node{Name: o.Node, Version: version.String(), Labels: labels, PublicURL: o.PublicURL,
			Projects: o.Projects, Budget: task.Duration(o.Budget), MaxTimeout: task.Duration(budget.maxTimeout())},
	}
	e.placements = e.node.Placements()
	e.recorder = newRecorder(e)
	e.streamer = &streamer{engine: e}
	e.kinds = map[task.Kind]executor.Kind{}
	for _, kind := range o.Kinds {
		e.kinds[kind.Traits().Kind] = kind
		e.lanes = append(e.lanes, newLane(kind.Traits(), e.execute, e.recorder.clogged))
	}
	e.held.runs = map[int64]*run{}
	e.draining, e.drain = context.WithCancel(context.Background())
	e.running, e.interrupt = context.WithCancelCause(context.Background())
	e.abandoned, e.giveUp = context.WithCancel(context.Background())
	if err := e.announce(ctx, false); err != nil {
		return nil, fmt.Errorf("announce node: %w", err)
	}
	go e.announceChanges()

	e.secrets = cmp.Or(o.Secrets, secret.NewSource(nil, ""))
	e.sender = notify.New(notify.Options{
		Secrets: e.secrets, AllowLinkLocal: o.AllowLinkLocal, CloudIdentity: o.CloudIdentity, PublicURL: o.PublicURL,
	})
	return e, nil
}

// filter says which tasks of a kind the node can run now, and false if there are none.
func (e *Engine) filter(kind task.Kind) (store.ClaimFilter, bool) {
	node := e.ability()
	return store.ClaimFilter{
		Kind: kind, Projects: node.Projects, Placements: node.Placements(), Only: node.Targets(kind),
	}, node.Runs(kind)
}

// accepts reports whether the node can now run a task that has these needs.
func (e *Engine) accepts(needs task.Needs) bool {
	node := e.ability()
	return node.Accepts(needs)
}

// ability is the part of Node that says what it can run.
func (e *Engine) ability() task.Node {
	node := e.node
	node.Kinds = make(map[string][]string, len(e.kinds))
	for number, kind := range e.kinds {
		if only := kind.Traits().Only; only == nil || len(only) > 0 {
			node.Kinds[number.String()] = only
		}
	}
	return node
}

// LogDropped counts the log's lines that nobody read in time.
func (e *Engine) LogDropped() int64 {
	if e.logOutput == nil {
		return 0
	}
	return e.logOutput.Dropped()
}

// Sender is what this node sends notifications with.
func (e *Engine) Sender() *notify.Sender { return e.sender }

// InFlight counts this node's runs of a kind that are claimed and have not ended.
func (e *Engine) InFlight(kind task.Kind) int {
	for _, lane := range e.lanes {
		if lane.kind == kind {
			return lane.inFlight()
		}
	}
	return 0
}

// Draining reports whether the node is shutting down.
func (e *Engine) Draining() bool { return e.draining.Err() != nil }

// Drain stops claiming and returns when every run has ended and is recorded,
// and every tick is over. The lease is renewed until then. After Interrupt it
// returns within seconds, whatever hangs.
func (e *Engine) Drain() {
	e.admitting.Lock()
	e.drain()
	e.admitting.Unlock()
	over := make(chan struct{})
	go func() {
		e.ticks.Wait()
		close(over)
	}()
	select {
	case <-over:
	case <-e.abandoned.Done():
	}
}

// lastChance is how long interrupted runs get to die and to be recorded.
const lastChance = task.KillGrace + 10*time.Second

// StopRuns stops claiming, and tells every run to end. The node still waits for them.
func (e *Engine) StopRuns() {
	e.drain()
	e.interrupt(executor.Stop{Outcome: task.Interrupted, Reason: "node " + e.node.Name + " was shut down"})
}

// Interrupt is StopRuns, and gives up on those that are not recorded in time.
func (e *Engine) Interrupt() {
	e.StopRuns()
	time.AfterFunc(lastChance, e.giveUp)
}

// Close interrupts what still runs, records it, and gives up the lease.
func (e *Engine) Close() {
	if e.closing.Swap(true) {
		return
	}
	e.Interrupt()
	e.Drain()
	e.streamer.finish()
	for _, kind := range e.kinds {
		kind.Close()
	}
	e.closed.Store(true)
	defer e.giveUp()

	for _, r := range e.held.under(nil) {
		r.lease.ended.Store(true)
		if r.ended.Load() {
			e.logUnrecorded(r, "the node shut down first")
		} else {
			e.log.Error("run may still be alive",
				"task", r.task.Key(), "number", r.id().Number, "reason", r.stuckBecause())
		}
	}
	if e.abandoned.Err() != nil {
		return // the database or the node hangs
	}
	e.claiming.Lock()
	defer e.claiming.Unlock()
	var err error
	if l := e.lease; l != nil && !l.ended.Swap(true) {
		err = e.store.Release(e.abandoned, l.holder.Lease)
	}
	if err == nil {
		err = e.announce(e.abandoned, false)
	}
	if err != nil {
		e.log.Warn("cannot tell the cluster that this node has stopped", "error", err)
	}
}

// throttle lets something happen at most once in a while.
type throttle struct {
	mu   sync.Mutex
	last time.Time
}

func (t *throttle) allows(every time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.last) < every {
		return false
	}
	t.last = time.Now()
	return true
}
