package executor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

var permitIDs atomic.Uint64

// Permit is a lease's right to run. When it ends, its runs die at once, and
// its commands do so even while the node is stopped. It is never revived.
type Permit struct {
	id       uint64
	commands *commander
	ended    context.Context
	end      context.CancelFunc

	mu    sync.Mutex
	until time.Time
	timer *time.Timer
}

// NewPermit returns a Permit that ends at until, unless it is extended.
func (e *Executor) NewPermit(until time.Time) *Permit {
	p := &Permit{id: permitIDs.Add(1), commands: e.commands, until: until}
	p.ended, p.end = context.WithCancel(context.Background())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(time.Until(until), p.onTimer)
	return p
}

// Extend moves the Permit's end, and reports false if it has already ended.
func (p *Permit) Extend(until time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.liveLocked() {
		return false
	}
	if until.After(p.until) {
		p.until = until
		go p.commands.announce(p) // a busy helper must not hold up renewals
	}
	return true
}

// Live reports whether runs may start and go on.
func (p *Permit) Live() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.liveLocked()
}

// Revoke ends the Permit now.
func (p *Permit) Revoke() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.revokeLocked()
}

func (p *Permit) revokeLocked() {
	if p.ended.Err() == nil {
		p.end()
		p.timer.Stop()
		go p.commands.announce(p)
	}
}

// liveLocked does not trust the timer, which is late after the node was stopped.
func (p *Permit) liveLocked() bool {
	if time.Until(p.until) <= 0 {
		p.revokeLocked()
	}
	return p.ended.Err() == nil
}

func (p *Permit) onTimer() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.liveLocked() {
		p.timer.Reset(time.Until(p.until))
	}
}

// terms returns the Permit as the helper knows it.
func (p *Permit) terms() terms {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.liveLocked() {
		return terms{ID: p.id}
	}
	return terms{ID: p.id, Until: instantOf(p.until)}
}
