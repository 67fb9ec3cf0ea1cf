// Package blocking lets a caller stop waiting for a system call that cannot be
// interrupted, such as one on a hung mount. The call keeps its thread, so the
// package also bounds how many are left behind.
package blocking

import (
	"context"
	"sync"
	"time"
)

const (
	maxCalls   = 256
	minRetry   = time.Second
	waitForOne = 10 * time.Millisecond
)

// Group makes calls that only read. The zero value is ready.
type Group[T any] struct {
	mu      sync.Mutex
	latest  map[string]*call[T]
	running int
}

type call[T any] struct {
	since   time.Time // when its key last answered, at the latest
	retryAt time.Time
	done    chan struct{}
	value   T
	err     error
}

// Do returns what read does, or the cause of ctx if that ends first. Callers
// with the same key share a call that is under way.
func (g *Group[T]) Do(ctx context.Context, key string, read func() (T, error)) (T, error) {
	for ctx.Err() == nil {
		c := g.join(key, read)
		if c == nil {
			time.Sleep(waitForOne)
			continue
		}
		select {
		case <-c.done:
			return c.value, c.err
		case <-ctx.Done():
		}
	}
	var none T
	return none, context.Cause(ctx)
}

// join returns nil if there is no room for another call.
func (g *Group[T]) join(key string, read func() (T, error)) *call[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	previous := g.latest[key]
	if g.running >= maxCalls || previous != nil && now.Before(previous.retryAt) {
		return previous
	}
	c := &call[T]{since: now, done: make(chan struct{})}
	if previous != nil {
		c.since = previous.since
	}
	// A call may hang for ever on a mount that has since been replaced. Trying
	// ever less often notices that, and leaves some 30 calls behind in a day.
	c.retryAt = now.Add(max(minRetry, now.Sub(c.since)/2))
	if g.latest == nil {
		g.latest = map[string]*call[T]{}
	}
	g.latest[key] = c
	g.running++
	go g.run(key, c, read)
	return c
}

func (g *Group[T]) run(key string, c *call[T], read func() (T, error)) {
	c.value, c.err = read()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running--
	if g.latest[key] == c {
		delete(g.latest, key)
	}
	close(c.done)
}
