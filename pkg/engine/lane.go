package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// paceEvery is how often a lane with a queue checks that it is moving.
const paceEvery = 10 * time.Millisecond

// habits is how a lane claims and starts its kind of run.
type habits struct {
	// Quick targets go fastest with few workers, and slow ones need many. So a
	// lane starts with a crew, and adds workers only to make up its pace: the
	// least number of starts in each interval.
	crew, pace int
	// Claims grow from firstClaim to maxClaim while a burst lasts, but only to
	// slowClaim while no run ends. A small one starts sooner, and leaves other
	// nodes a share.
	firstClaim, slowClaim, maxClaim int
	// lowWater is a queue that lasts about as long as the next claim takes.
	lowWater int
}

var (
	lightHabits   = habits{crew: 48, pace: 96, firstClaim: 64, slowClaim: 1000, maxClaim: 1000, lowWater: 900}
	forkingHabits = habits{crew: 32, pace: 8, firstClaim: 16, slowClaim: 32, maxClaim: 128, lowWater: 32}
)

// lane runs the claimed runs of one kind, at most limit at once.
type lane struct {
	habits
	kind    task.Kind
	limit   int
	execute func(*run)

	mu        sync.Mutex
	queue     []*run
	workers   int
	byTarget  map[int64]int // runs in flight
	started   int           // since the interval began
	pacing    bool          // an interval is under way
	pacedAt   time.Time
	claimSize int
	ended     bool          // a run has, since the last claim
	relief    chan struct{} // closed once there is room again; nil if nobody waits
}

func newLane(traits executor.Traits, execute func(*run)) *lane {
	l := &lane{habits: lightHabits, kind: traits.Kind, limit: traits.Limit, execute: execute, byTarget: map[int64]int{}}
	if traits.Forks {
		l.habits = forkingHabits
	}
	l.claimSize = l.firstClaim
	return l
}

func (l *lane) inFlight() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.workers + len(l.queue)
}

// room is how many runs to claim now, and notes in reach which targets must wait.
// With none, the channel tells when to ask again.
func (l *lane) room(reach *store.ClaimFilter) (int, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if room := l.roomLocked(); room > 0 {
		var share int
		reach.Busy, share = l.sharesLocked()
		return min(room, share), nil
	}
	return 0, l.reliefLocked()
}

// busy lists the targets that must wait. The channel tells when to ask again.
func (l *lane) busy() ([]int64, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	busy, _ := l.sharesLocked()
	return busy, l.reliefLocked()
}

// sharesLocked returns the targets that have their share, and how many more runs
// any other may have. A target's share is nine tenths of what the others leave,
// so hosts that hang, however many requests they are due, leave room for the rest.
func (l *lane) sharesLocked() (busy []int64, more int) {
	free := l.limit - l.workers - len(l.queue)
	if l.byTarget[0] > 0 { // runs without a target share nothing
		return nil, free
	}
	more = free - free/10
	for target, own := range l.byTarget {
		if left := free - (free+own)/10; left > 0 {
			more = min(more, left)
		} else {
			busy = append(busy, target)
		}
	}
	slices.Sort(busy)
	return busy, more
}

func (l *lane) reliefLocked() <-chan struct{} {
	if l.relief == nil {
		l.relief = make(chan struct{})
	}
	return l.relief
}

// roomLocked never counts on a run ending: all that is claimed can start.
func (l *lane) roomLocked() int {
	if len(l.queue) > l.lowWater {
		return 0
	}
	return min(l.claimSize, l.limit-l.workers-len(l.queue))
}

// start queues runs. more says whether the claim left others behind.
func (l *lane) start(runs []*run, more bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !more:
		l.claimSize = l.firstClaim
	case l.ended:
		l.claimSize = min(4*l.claimSize, l.maxClaim)
	default:
		l.claimSize = min(4*l.claimSize, l.slowClaim)
	}
	for _, r := range runs {
		l.byTarget[r.target]++
	}
	l.queue, l.ended = append(l.queue, runs...), false
	wanted := l.crew - l.workers
	if !l.pacing {
		// The workers there are may all be held by slow runs.
		wanted = max(wanted, min(l.crew, l.pace))
	}
	l.addWorkersLocked(wanted)
}

// addWorkersLocked starts up to n queued runs, each on a worker of its own, and
// has the pace checked if some are left.
func (l *lane) addWorkersLocked(n int) {
	for range min(n, len(l.queue)) {
		l.workers++
		go l.work(l.takeLocked())
	}
	if len(l.queue) > 0 && !l.pacing {
		l.pacing, l.pacedAt, l.started = true, time.Now(), 0
		time.AfterFunc(paceEvery, l.checkPace)
	}
}

func (l *lane) checkPace() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pacing = false
	// On a busy machine the interval runs long, and owes more starts.
	owed := l.pace * int(time.Since(l.pacedAt)) / int(paceEvery)
	l.addWorkersLocked(min(owed-l.started, 4*l.pace))
}

func (l *lane) takeLocked() *run {
	r := l.queue[0]
	l.queue[0], l.queue = nil, l.queue[1:]
	l.started++
	l.relieveLocked()
	return r
}

func (l *lane) relieveLocked() {
	if l.relief != nil && l.roomLocked() > 0 {
		close(l.relief)
		l.relief = nil
	}
}

func (l *lane) work(r *run) {
	for ; r != nil; r = l.next(r) {
		l.execute(r)
	}
}

func (l *lane) next(done *run) *run {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	l.byTarget[done.target]--
	if l.byTarget[done.target] == 0 {
		delete(l.byTarget, done.target)
	}
	if len(l.queue) > 0 {
		return l.takeLocked()
	}
	l.workers--
	l.relieveLocked()
	return nil
}
