package tickrun

import (
	"context"
	"errors"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// funcPatience is how long an interrupted function gets to return.
const funcPatience = task.KillGrace + time.Second

// ErrStillRunning means that a function has not returned although its context ended.
var ErrStillRunning = errors.New("a function ignores its context; its task stays held until it or the program ends")

// Running counts this node's runs that are claimed and have not ended.
func (n *Node) Running() (count int) {
	for _, kind := range task.Kinds() {
		count += n.engine.InFlight(kind)
	}
	return count
}

// Drain stops claiming for good, and returns when this node's runs have ended and
// are recorded. When ctx ends, it interrupts them and returns within seconds.
// Handler goes on working, so that the runs can be followed and canceled.
func (n *Node) Drain(ctx context.Context) error {
	drained := make(chan struct{})
	go func() {
		n.engine.Drain()
		close(drained)
	}()
	select {
	case <-drained:
		return nil
	case <-ctx.Done():
	}
	if !n.stopFuncs() {
		return ErrStillRunning
	}
	n.engine.Interrupt()
	<-drained
	return nil
}

// Close interrupts what still runs, records it and leaves the cluster. Call Drain
// first to let runs finish.
//
// If a function does not return within seconds, Close returns [ErrStillRunning].
// The node then goes on renewing its lease, so that no other starts that task,
// and closes once the function has returned.
func (n *Node) Close() error {
	n.closing.Do(func() {
		if n.stopFuncs() {
			n.closeErr = n.release()
			return
		}
		n.closeErr = ErrStillRunning
		flushLog(n.log)
		go func() {
			n.engine.Drain()
			_ = n.release() // nobody is left to tell
		}()
	})
	return n.closeErr
}

// stopFuncs ends the contexts of all runs, and reports whether the functions
// returned. The engine must not give up on one that did not: unlike a command,
// it would outlive its lease.
func (n *Node) stopFuncs() bool {
	n.engine.StopRuns()
	for start := time.Now(); n.engine.InFlight(task.KindFunc) > 0; time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > funcPatience {
			return false
		}
	}
	return true
}

func (n *Node) release() error {
	n.engine.Close()
	defer flushLog(n.log)
	return n.store.Close()
}

// Obsolete is closed once a newer Tickrun has upgraded the database. This node
// then starts nothing more, but finishes and records its runs.
func (n *Node) Obsolete() <-chan struct{} { return n.store.Obsolete() }

// WhyObsolete is nil until Obsolete is closed.
func (n *Node) WhyObsolete() error { return n.store.WhyObsolete() }
