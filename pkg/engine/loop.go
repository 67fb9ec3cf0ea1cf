package engine

import (
	"context"
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

const (
	// pollEvery is how soon an open tick notices what other nodes changed.
	pollEvery = 500 * time.Millisecond
	forever   = time.Duration(1<<63 - 1)
	// followOnBatch is how many follow-on tasks one query names.
	followOnBatch = 1000
)

// source is one stream of work: a lane, and the tasks that the tick may put in it.
type source struct {
	lane  *lane
	reach store.ClaimFilter
	due   task.Time // of its next task, as last seen
	// crowded means that due tasks wait for the targets in reach.Busy.
	crowded bool
}

// outlook is what the tick last saw ahead of it.
type outlook struct {
	sources []source
	seenAt  time.Time
	stale   bool // the tick's own work has changed the picture
	blocked bool // a due task waits for its group
	// fruitless counts claims in a row that found their tasks locked by others.
	fruitless int
	// awaitUntil is when to ask again about tasks that other ticks are running.
	awaitUntil task.Time
}

// loop claims until none of the tick's runs is going and nothing that it can
// run is due inside its window.
func (t *Tick) loop() {
	draining := t.engine.draining.Done()
	var failure error
	for {
		// Read before the step: whatever is recorded later wakes the loop again.
		t.mu.Lock()
		active := t.active
		select {
		case <-t.recorded:
			t.outlook.stale = true
		default:
		}
		t.mu.Unlock()

		wait, room := forever, (<-chan struct{})(nil)
		if t.engine.Draining() {
			draining = nil
		} else {
			var err error
			if wait, room, err = t.step(active); err != nil {
				if failure == nil {
					t.engine.log.Warn("tick is waiting for the database", "error", err)
				}
				// An open tick rides out an outage.
				if wait, t.outlook.stale = pollEvery, true; active == 0 && !t.inWindow() {
					wait = forever
				}
			} else {
				t.startChores()
			}
			failure = err
		}
		if wait == 0 {
			continue
		}
		if wait == forever && t.idle(failure) {
			return
		}
		timer := time.NewTimer(wait)
		select {
		case <-timer.C:
		case <-room:
		case <-draining:
		case <-t.recorded:
			t.outlook.stale = true
		}
		timer.Stop()
	}
}

// idle reports whether the tick has no run going and none recorded unseen.
func (t *Tick) idle(failure error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.active > 0 || len(t.recorded) > 0 {
		return false
	}
	if failure != nil {
		t.err = failure
	}
	return true
}

func (t *Tick) inWindow() bool { return t.kind != fromPerson && t.clock.Now() < t.horizon }

// step claims what it can, and says how long to wait for more: forever if only
// the end of one of its own runs could bring any. room signals a full lane's relief.
func (t *Tick) step(active int) (wait time.Duration, room <-chan struct{}, err error) {
	o := &t.outlook
	if t.sweepAt != 0 && t.clock.Until(t.sweepAt) <= 0 {
		// Once is enough: another lease may have become suspect since, and so on for ever.
		if err := t.sweep(context.Background()); err != nil {
			return 0, nil, err
		}
		t.sweepAt, o.stale = 0, true
	}
	if time.Since(o.seenAt) >= pollEvery || o.stale && !t.hasDue() {
		if err := t.peek(); err != nil {
			return 0, nil, err
		}
	}

	wait = forever
	if t.sweepAt != 0 {
		wait = max(t.clock.Until(t.sweepAt), time.Millisecond)
	}
	for i := range o.sources {
		until, full, err := t.serve(&o.sources[i])
		if err != nil {
			return 0, nil, err
		}
		if room == nil {
			room = full
		} else if full != nil && full != room {
			// Both lanes are full, and the loop can watch only one.
			until = min(until, 10*time.Millisecond)
		}
		wait = min(wait, until)
	}
	if o.stale && wait > 0 && room == nil && o.fruitless == 0 {
		return 0, nil, t.peek()
	}

	stay := wait != forever || t.inWindow() && (t.kind == fromSelf || o.blocked || active > 0)
	if !stay && t.kind == fromTicker && active == 0 {
		if stay, err = t.awaitsOthers(); err != nil {
			return 0, nil, err
		}
	}
	if stay {
		wait = min(wait, max(pollEvery-time.Since(o.seenAt), time.Millisecond))
	}
	return wait, room, nil
}

// serve claims from a source if it is due, and says how long to leave it alone.
func (t *Tick) serve(s *source) (wait time.Duration, full <-chan struct{}, err error) {
	wait = forever
	if s.crowded {
		var busy []int64
		busy, full = s.lane.busy()
		if !slices.Equal(busy, s.reach.Busy) {
			s.crowded = false
			s.due = 0
		}
		wait = pollEvery
	}
	if s.due == task.Never {
		return wait, full, nil
	}
	until := t.clock.Until(s.due)
	if until <= 0 {
		return t.claimFrom(s)
	}
	if until <= 2*pollEvery {
		t.engine.prepare(s.lane.kind)
		until = max(t.clock.Until(s.due), time.Nanosecond)
	}
	return min(wait, until), full, nil
}

func (t *Tick) hasDue() bool {
	return slices.ContainsFunc(t.outlook.sources, func(s source) bool { return t.clock.Until(s.due) <= 0 })
}

// claimFrom makes one claim, and says how long to leave the source alone.
func (t *Tick) claimFrom(s *source) (wait time.Duration, full <-chan struct{}, err error) {
	o := &t.outlook
	claimed, full, err := t.engine.claim(t, s.lane, s.reach)
	if err != nil || full != nil {
		return pollEvery, full, err
	}
	t.claimed(0, claimed.FollowOn)
	if !claimed.More {
		s.due, o.stale = task.Never, true
	}
	if len(claimed.Tasks) > 0 || claimed.More {
		o.fruitless = 0
		return 0, nil, nil
	}
	o.fruitless++
	return min(time.Millisecond<<min(o.fruitless, 10), pollEvery/2), nil, nil
}

// peek renews the outlook.
func (t *Tick) peek() error {
	e, o := t.engine, &t.outlook
	t.mu.Lock()
	followOn := slices.Clone(t.followOn[:min(len(t.followOn), followOnBatch)])
	t.mu.Unlock()

	var sources []source
	for _, lane := range e.lanes {
		reach, ok := e.filter(lane.kind)
		if !ok {
			continue
		}
		reach.Horizon, reach.Deadline, reach.DefaultTimeout = t.horizon, t.deadline, e.budget.defaultTimeout()
		reach.Busy, _ = lane.busy()
		if t.kind == fromTicker || t.inWindow() {
			sources = append(sources, source{lane: lane, reach: reach})
		}
		if len(followOn) > 0 {
			reach.FollowOn = followOn
			sources = append(sources, source{lane: lane, reach: reach})
		}
	}
	reaches := make([]store.ClaimFilter, len(sources))
	for i := range sources {
		reaches[i] = sources[i].reach
	}
	seen, err := e.store.Peek(context.Background(), reaches)
	if err != nil {
		return err
	}
	t.clock = seen.Clock
	o.sources, o.seenAt, o.stale, o.blocked = sources, time.Now(), false, false

	served := true
	for i, next := range seen.Next {
		sources[i].due, o.blocked = next.Due, o.blocked || next.Blocked
		sources[i].crowded = next.Crowded
		served = served && (reaches[i].FollowOn == nil || next == store.Next{Due: task.Never})
	}
	if served && len(followOn) > 0 {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.followOn = t.followOn[len(followOn):]
		o.stale = len(t.followOn) > 0
	}
	return nil
}

// awaitsOthers reports whether a task that another tick is running will want to
// start again inside this tick's window, which may outlast the other's.
func (t *Tick) awaitsOthers() (bool, error) {
	now := t.clock.Now()
	if now < t.outlook.awaitUntil {
		return true, nil
	}
	running, err := t.engine.store.RunningTasksFor(context.Background(), t.engine.placements)
	soonest := task.Never
	for _, other := range running {
		if !t.engine.accepts(other.Spec.Needs()) {
			continue
		}
		next := other.NextRunAt(now)
		stopAt, _ := other.StopAt()
		// A run that is being replaced is worth the wait even past the window.
		beingReplaced := stopAt != 0 && other.Spec.Overlap == task.OverlapReplace && now < t.horizon.Add(overhead)
		if next <= t.horizon && (t.inWindow() || beingReplaced) {
			soonest = min(soonest, next)
		}
	}
	if soonest != task.Never {
		t.outlook.awaitUntil = max(soonest, now.Add(pollEvery))
		return true, err
	}
	// One of them may have ended since the outlook was taken.
	if err == nil && t.outlook.awaitUntil != 0 {
		t.outlook.awaitUntil, t.outlook.stale = 0, true
		return true, nil
	}
	return false, err
}
