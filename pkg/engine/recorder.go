package engine

import (
	"slices"
	"sync"
	"time"
)

const (
	// A finished run waits for others to share its commit: until none has come
	// for a lull, at most gatherFor, or until there are enough. Groups shrink
	// towards the end of a burst, so that the last is quickly written.
	lull, gatherFor       = 10 * time.Millisecond, 100 * time.Millisecond
	enoughRuns, groupRuns = 200, 1000
	// Past these backlogs, claims wait for the database, and then workers do.
	backlogRuns  = 2 * groupRuns
	backlogBytes = 16 << 20
)

// recorder writes finished runs in groups. Its goroutine lives only while there are some.
type recorder struct {
	engine *Engine
	ready  chan struct{} // a group is full, or no other run is coming

	mu       sync.Mutex
	pending  []*run
	bytes    int
	expected int // runs claimed and not yet finished
	writing  bool
	relief   chan struct{} // closed when a group has been taken; nil if nobody waits
}

func newRecorder(e *Engine) *recorder { return &recorder{engine: e, ready: make(chan struct{}, 1)} }

func (r *recorder) expect(runs int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected += runs
}

// backlog returns nil, or a channel to wait on before claiming more.
func (r *recorder) backlog() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.pending) < backlogRuns {
		return nil
	}
	return r.reliefLocked()
}

func (r *recorder) reliefLocked() <-chan struct{} {
	if r.relief == nil {
		r.relief = make(chan struct{})
	}
	return r.relief
}

func (r *recorder) add(finished *run) {
	r.mu.Lock()
	r.pending = append(r.pending, finished)
	r.bytes += len(finished.ending.Output.Kept)
	r.expected--
	if r.completeLocked() {
		select {
		case r.ready <- struct{}{}:
		default:
		}
	}
	if !r.writing {
		r.writing = true
		go r.writeAll()
	}
	var relief <-chan struct{}
	if r.bytes >= backlogBytes {
		relief = r.reliefLocked()
	}
	r.mu.Unlock()
	if relief != nil {
		<-relief
	}
}

func (r *recorder) completeLocked() bool {
	return r.expected == 0 || len(r.pending) >= min(max(r.expected, enoughRuns), groupRuns) || r.bytes >= backlogBytes/2
}

func (r *recorder) writeAll() {
	for group := r.gather(); group != nil; group = r.gather() {
		r.engine.record(group)
	}
}

func (r *recorder) gather() []*run {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.pending) == 0 {
		r.writing = false
		return nil
	}
	select {
	case <-r.ready:
	default:
	}
	for began, seen := time.Now(), 0; !r.completeLocked() && len(r.pending) > seen && time.Since(began) < gatherFor; {
		seen = len(r.pending)
		r.mu.Unlock()
		select {
		case <-r.ready:
		case <-time.After(lull):
		}
		r.mu.Lock()
	}
	group := slices.Clone(r.pending[:min(len(r.pending), groupRuns)])
	r.pending = slices.Delete(r.pending, 0, len(group))
	for _, finished := range group {
		r.bytes -= len(finished.ending.Output.Kept)
	}
	if r.relief != nil {
		close(r.relief)
		r.relief = nil
	}
	return group
}
