package engine

import "sync"

// held is the node's runs from their claim until they are recorded, by task.
type held struct {
	mu   sync.Mutex
	runs map[int64]*run
}

// add returns the runs that are to be started.
func (h *held) add(runs []*run) []*run {
	h.mu.Lock()
	defer h.mu.Unlock()
	added := runs[:0]
	for _, r := range runs {
		previous := h.runs[r.task.ID]
		if previous != nil && r.task.RunsAs(previous.task) {
			continue // the database lost the first claim, which stands for both
		}
		// Usually it has ended, and its record is not acknowledged yet.
		r.previous = previous.lastAlive()
		h.runs[r.task.ID] = r
		added = append(added, r)
	}
	return added
}

func (h *held) drop(r *run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r.dropped.Store(true)
	if h.runs[r.task.ID] != r {
		return
	}
	if alive := r.lastAlive(); alive != nil {
		h.runs[r.task.ID] = alive
	} else {
		delete(h.runs, r.task.ID)
	}
}

// under lists a lease's runs or, with nil, all.
func (h *held) under(l *lease) (runs []*run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.runs {
		if l == nil || r.lease == l {
			runs = append(runs, r)
		}
	}
	return runs
}

func (h *held) any(l *lease) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.runs {
		if r.lease == l {
			return true
		}
	}
	return false
}

func (h *held) of(taskID int64) *run {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.runs[taskID]
}
