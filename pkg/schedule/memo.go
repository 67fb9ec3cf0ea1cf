package schedule

import "sync"

const memoSize = 8192

// A memo keeps results that are cheap to work out again. When full it starts
// afresh, which bounds its memory with no bookkeeping on a hit.
type memo[K comparable, V any] struct {
	mu     sync.RWMutex
	values map[K]V
}

func (m *memo[K, V]) get(key K) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	value, ok := m.values[key]
	return value, ok
}

func (m *memo[K, V]) put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values) >= memoSize {
		m.values = map[K]V{}
	}
	m.values[key] = value
}
