package engine

import (
	"slices"

	"github.com/tickrun/tickrun/pkg/task"
)

// prepareAhead is how long before a slot the node gets ready for it. It spans
// two looks, so that one of them is sure to fall inside.
const prepareAhead = 2 * pollEvery

type action int

const (
	doSweep       action = iota
	doLook               // ask the database when each source is next due
	doLookRunning        // ask it what other ticks are running
	doClaim
	doPrepare
	doWait
	doEnd
)

// step is one thing for a tick to do.
type step struct {
	action action
	// source is the index of the source to claim from or prepare for.
	source int
	// window says that a look takes in the tick's window, as well as its follow-ons.
	window bool
	// until ends a wait, unless a signal comes first. It may be task.Never.
	until task.Time
}

// nextStep holds all the rules of a tick's loop, the most pressing first. It
// reads no clock and changes nothing.
func nextStep(s *tickState) step {
	switch {
	case s.draining && s.active > 0:
		return step{action: doWait, until: task.Never}
	case s.draining:
		return step{action: doEnd}
	case s.inOutage() && (s.active > 0 || s.inWindow()):
		return step{action: doWait, until: s.retryAt}
	case s.inOutage():
		return step{action: doEnd}
	case s.sweepAt != 0 && s.now >= s.sweepAt:
		return step{action: doSweep}
	}

	// A ticker's tick takes all that was due in its window, however long that takes.
	look := step{action: doLook, window: s.origin == fromTicker || s.inWindow()}
	nextLook := s.lookedAt.Add(s.poll)
	if s.now >= nextLook {
		return look
	}
	if i := s.claimable(); i >= 0 {
		return step{action: doClaim, source: i}
	}
	if s.stale && s.now >= s.retryAt {
		return look
	}
	if i := slices.IndexFunc(s.sources, s.needsPreparing); i >= 0 {
		return step{action: doPrepare, source: i}
	}

	next := s.nextEvent()
	switch {
	case next != task.Never || s.expectsWork():
		return step{action: doWait, until: min(next, nextLook)}
	case s.active > 0:
		return step{action: doWait, until: task.Never}
	case s.origin == fromTicker && !s.nothingToAwait:
		return step{action: doLookRunning}
	}
	return step{action: doEnd}
}

func (s *tickState) inWindow() bool { return s.origin != fromPerson && s.now < s.horizon }

func (s *tickState) inOutage() bool { return s.failure != nil && s.now < s.retryAt }

// claimable returns a source that is due and has room, or -1. They take turns,
// so that a burst in one lane delays no other.
func (s *tickState) claimable() int {
	for offset := range s.sources {
		i := (s.turn + offset) % len(s.sources)
		if s.sources[i].Due <= s.now && !s.sources[i].full {
			return i
		}
	}
	return -1
}

func (s *tickState) needsPreparing(src source) bool {
	return !src.prepared && src.Due > s.now && src.Due <= s.now.Add(prepareAhead)
}

// nextEvent is the first time at which the tick knows that it has a step to take.
func (s *tickState) nextEvent() task.Time {
	next := task.Never
	if s.sweepAt != 0 {
		next = s.sweepAt
	}
	if s.stale {
		next = min(next, s.retryAt)
	}
	for _, src := range s.sources {
		if !src.full {
			next = min(next, src.Due)
		}
	}
	return next
}

// expectsWork reports whether the tick stays for work that has no known time.
func (s *tickState) expectsWork() bool {
	for _, src := range s.sources {
		if src.full || src.Crowded || src.Blocked && s.inWindow() {
			return true
		}
	}
	if s.inWindow() && (s.origin == fromSelf || s.active > 0) {
		return true
	}
	return s.active == 0 && s.now < s.awaitUntil
}
