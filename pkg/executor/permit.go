package executor

import (
	"context"
	"sync"
	"time"
)

// Permit is one run's right to go on. When it ends the run dies at once, and a
// command does so even while the node is stopped. It is never revived.
type Permit struct {
	mu    sync.Mutex
	until time.Time
	ended bool

	// These are set during the run. One timer serves the permit and the timeout.
	cancel   context.CancelCauseFunc
	timeout  time.Duration
	deadline time.Time
	timer    *time.Timer
	changed  func() // see OnChange
}

// NewPermit returns a Permit for one Run. It ends at until, unless it is extended.
func NewPermit(until time.Time) *Permit { return &Permit{until: until} }

// Extend moves the Permit's end, and reports false if it has already ended.
func (p *Permit) Extend(until time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.liveLocked() {
		return false
	}
	if until.After(p.until) {
		p.until = until
		p.announceLocked()
	}
	return true
}

// Live reports whether the run may start and go on.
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
	if p.ended {
		return
	}
	p.ended = true
	if p.cancel != nil {
		p.cancel(Lapsed)
	}
	p.announceLocked()
}

func (p *Permit) announceLocked() {
	if p.changed != nil {
		go p.changed() // a busy listener must not hold up renewals
	}
}

// liveLocked does not trust the timer, which is late after the node was stopped.
func (p *Permit) liveLocked() bool {
	if time.Until(p.until) <= 0 {
		p.revokeLocked()
	}
	return !p.ended
}

// enforce has cancel called at the Permit's end or after timeout, until release.
func (p *Permit) enforce(timeout time.Duration, cancel context.CancelCauseFunc) (deadline time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.cancel, p.timeout, p.deadline = cancel, timeout, now.Add(timeout)
	left := p.until.Sub(now)
	if p.ended || left <= 0 {
		p.ended = true
		cancel(Lapsed)
	}
	p.timer = time.AfterFunc(min(timeout, left), p.onTimer)
	return p.deadline
}

func (p *Permit) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer.Stop()
	p.cancel = nil
}

func (p *Permit) onTimer() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cancel == nil || !p.liveLocked() {
		return
	}
	left := time.Until(p.deadline)
	if left <= 0 {
		p.cancel(TimedOut(p.timeout))
		return
	}
	p.timer.Reset(min(left, time.Until(p.until)))
}

// OnChange has changed called after each Extend or Revoke. It takes nil.
func (p *Permit) OnChange(changed func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changed = changed
}

// End returns when the Permit ends, and false if it has.
func (p *Permit) End() (time.Time, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.until, p.liveLocked()
}
