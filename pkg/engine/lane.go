package engine

import (
	"sync"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// paceEvery is how often a lane with a queue checks that it is moving.
const paceEvery = 10 * time.Millisecond

// lane runs the claimed runs of one kind, at most limit at once.
//
// Quick targets go fastest with few workers, and slow ones need many. So a lane
// adds workers only to make up a least number of starts in each interval.
type lane struct {
	kind    task.Kind
	limit   int
	execute func(*run)
	// pace is that least number. Claims grow from firstClaim to maxClaim while a
	// burst lasts: a small one starts sooner and leaves other nodes a share.
	pace, firstClaim, maxClaim int
	// crew is how many workers keep a machine busy with quick runs.
	crew int
	// lowWater is a queue that lasts about as long as the next claim takes.
	lowWater int

	mu        sync.Mutex
	queue     []*run
	workers   int
	started   int  // since the interval began
	pacing    bool // an interval is under way
	pacedAt   time.Time
	claimSize int
	relief    chan struct{} // closed once there is room again; nil if nobody waits
}

func newLane(kind task.Kind, limit int, execute func(*run)) *lane {
	l := &lane{kind: kind, limit: limit, execute: execute, pace: 96, crew: 48, firstClaim: 64, maxClaim: 1000, lowWater: 900}
	if kind == task.KindCommand {
		l.pace, l.crew, l.firstClaim, l.maxClaim, l.lowWater = 8, 16, 16, 128, 32
	}
	l.claimSize = l.firstClaim
	return l
}

func (l *lane) inFlight() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.workers + len(l.queue)
}

// room is how many runs to claim now. With none, the channel tells when to ask again.
func (l *lane) room() (int, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if room := l.roomLocked(); room > 0 {
		return room, nil
	}
	if l.relief == nil {
		l.relief = make(chan struct{})
	}
	return 0, l.relief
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
	if l.claimSize = min(4*l.claimSize, l.maxClaim); !more {
		l.claimSize = l.firstClaim
	}
	l.queue = append(l.queue, runs...)
	if l.pacing {
		l.addWorkersLocked(l.crew - l.workers)
	} else {
		l.addWorkersLocked(l.crew)
	}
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
	for ; r != nil; r = l.next() {
		l.execute(r)
	}
}

func (l *lane) next() *run {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) > 0 {
		return l.takeLocked()
	}
	l.workers--
	l.relieveLocked()
	return nil
}
