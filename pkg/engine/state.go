package engine

import (
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

const (
	// pollEvery is how soon an open tick notices what other nodes changed.
	pollEvery = 500 * time.Millisecond
	// manualPolls is about the most looks that all manual ticks make in that time.
	manualPolls = 50
	// maxBackoff is the longest pause after claims that found only locked rows.
	maxBackoff = pollEvery / 2
)

// source is the tasks that a tick may put in one lane: either those of its
// window, or its follow-ons. A follow-on is a task that the tick was given, or
// that its own work made due, and is run even after the window.
type source struct {
	lane       *lane
	filter     store.ClaimFilter
	store.Next // as last seen

	full     bool // it is due, and the node had no room for it
	prepared bool
}

// tickState is all that nextStep knows. Its times are the database's. The
// methods in this file take in what a step found, and do nothing else.
type tickState struct {
	origin  origin
	horizon task.Time // the end of the window

	// These are read anew before each step.
	now      task.Time
	active   int // runs claimed and not yet recorded
	draining bool
	poll     time.Duration

	sources  []source
	turn     int // the source that may claim first
	lookedAt task.Time
	stale    bool // the tick's own work has changed what it saw then

	sweepAt task.Time // when to sweep again, or zero

	failure     error     // of the database, until it works again
	emptyClaims int       // in a row
	retryAt     task.Time // the end of the pause after either

	awaitUntil     task.Time // when to ask again what other ticks are running
	nothingToAwait bool      // in that answer, and no look has found work since
}

// pollInterval spaces out the looks of manual ticks when many are open. They
// lose little, since room in a lane and their own runs wake them at once.
func pollInterval(from origin, open int64) time.Duration {
	if from != fromPerson {
		return pollEvery
	}
	return max(pollEvery, pollEvery*time.Duration(open)/manualPolls)
}

// sweptAgain allows no third sweep: another lease may have become suspect
// since, and so on for ever.
func (s *tickState) sweptAgain() {
	s.sweepAt = 0
	s.lookedAt = 0
}

func (s *tickState) looked(sources []source) {
	s.sources = sources
	s.lookedAt = s.now
	s.stale = false
	s.retryAt = 0
	if slices.ContainsFunc(sources, func(src source) bool { return src.Due != task.Never }) {
		s.nothingToAwait = false
	}
}

// followOnsDone reports whether the last look found no follow-on left to run.
func (s *tickState) followOnsDone() bool {
	for _, src := range s.sources {
		if src.filter.FollowOn != nil && src.Next != (store.Next{Due: task.Never}) {
			return false
		}
	}
	return true
}

func (s *tickState) claimed(i int, claimed store.Claimed) {
	s.failure = nil
	s.turn = i + 1
	s.sources[i].filter.After = claimed.Last
	if !claimed.More {
		s.sources[i].Due = task.Never
		s.stale = true
	}
	// A claim that starts no run may still make other rows due.
	if len(claimed.Tasks) > 0 || len(claimed.FollowOn) > 0 || claimed.More {
		s.emptyClaims = 0
		s.retryAt = 0
		return
	}
	// Others have the rows locked, and will most likely take them.
	s.emptyClaims++
	s.retryAt = s.now.Add(min(time.Millisecond<<min(s.emptyClaims, 10), maxBackoff))
}

func (s *tickState) foundNoRoom(i int) { s.sources[i].full = true }

func (s *tickState) gotRoom() {
	for i := range s.sources {
		s.sources[i].full = false
	}
}

// targetsChanged is for a source whose tasks waited for busy targets.
func (s *tickState) targetsChanged(i int) { s.sources[i].Next = store.Next{Due: s.now} }

// recorded notes that recording the tick's runs may have given it more to do.
func (s *tickState) recorded() {
	s.stale = true
	s.retryAt = 0
}

func (s *tickState) failed(err error) {
	s.failure = err
	s.stale = true
	s.retryAt = s.now.Add(s.poll)
}

// sawRunning keeps the tick open if a task that another tick is running will want
// to start again inside this tick's window, which may outlast the other's.
func (s *tickState) sawRunning(running []*task.Task) {
	soonest := task.Never
	for _, other := range running {
		next := other.NextRunAt(s.now)
		if next <= s.horizon && (s.inWindow() || s.awaitsReplacement(other)) {
			soonest = min(soonest, next)
		}
	}
	if soonest != task.Never {
		s.awaitUntil = max(soonest, s.now.Add(s.poll))
		return
	}
	s.awaitUntil = 0
	s.nothingToAwait = true
	// A run that has ended since the last look was in neither answer.
	s.stale = true
}

// awaitsReplacement reports whether a run is being stopped to make way for the
// next, which is worth a short wait past the window.
func (s *tickState) awaitsReplacement(other *task.Task) bool {
	stopAt, _ := other.StopAt()
	return stopAt != 0 && other.Spec.Overlap == task.OverlapReplace && s.now < s.horizon.Add(overhead)
}
