package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// lease is the node's side of a lease row. Its permit ends a sixth of a lease
// before the row can, counted from when the last acknowledged renewal was sent,
// so its runs are dead before anybody may sweep them.
type lease struct {
	engine   *Engine
	holder   task.Holder
	permit   *executor.Permit
	claiming atomic.Bool
	// executing counts the runs that may still have a process or a request.
	executing sync.WaitGroup

	mu        sync.Mutex
	renewedAt time.Time
	runs      map[int64]*run // by task, until recorded
}

func (e *Engine) sixthOfLease() time.Duration { return e.store.LeaseDuration() / 6 }

// liveLease returns a lease that is fresh enough to claim under. The caller
// holds e.claiming.
func (e *Engine) liveLease() (*lease, error) {
	if l := e.lease; l != nil {
		// The keeper renews only while there are runs.
		if l.permit.Live() && l.age() > e.sixthOfLease() && l.idle() {
			if err := l.renew(); err != nil && !errors.Is(err, store.ErrLeaseLost) {
				return nil, err
			}
		}
		if l.permit.Live() {
			return l, nil
		}
		// If the database's clock jumped, its runs were swept before they were killed.
		l.executing.Wait()
	}
	sent := time.Now()
	holder, err := e.store.Acquire(context.Background(), e.node.Name)
	if err != nil {
		return nil, fmt.Errorf("acquire lease: %w", err)
	}
	e.lease = &lease{engine: e, holder: holder, permit: e.executor.NewPermit(sent.Add(5 * e.sixthOfLease())), renewedAt: sent, runs: map[int64]*run{}}
	go e.lease.keep()
	go e.lease.watch()
	return e.lease, nil
}

// prepare takes logins, the lease's commit and the helper's start out of the way
// of a slot that is near. What fails is tried again, and reported, when needed.
func (e *Engine) prepare(kind task.Kind) {
	e.executor.Warm(kind)
	if e.claiming.TryLock() {
		defer e.claiming.Unlock()
		if _, err := e.liveLease(); err == nil {
			_ = e.store.Warm(context.Background())
		}
	}
}

func (l *lease) age() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.renewedAt)
}

func (l *lease) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.runs) == 0
}

func (l *lease) renew() error {
	sent := time.Now()
	err := l.engine.store.Renew(context.Background(), l.holder.Lease)
	if errors.Is(err, store.ErrLeaseLost) {
		l.permit.Revoke()
	}
	if err != nil {
		return err
	}
	l.permit.Extend(sent.Add(5 * l.engine.sixthOfLease()))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewedAt = sent
	return nil
}

// keep renews the lease every sixth of its length while it holds runs.
func (l *lease) keep() {
	e, failing := l.engine, false
	step := min(e.sixthOfLease()/4, retryEvery)
	for ; l.permit.Live(); time.Sleep(step) {
		if l.age() < e.sixthOfLease()-step || l.idle() && !l.claiming.Load() {
			continue
		}
		err := l.renew()
		if err != nil && !failing {
			e.log.Warn("cannot renew the lease", "error", err)
		}
		failing = err != nil
	}
	if !l.idle() {
		e.log.Error("lost the lease, and killed its runs")
	}
}

// release ends the lease once nothing runs under it.
func (l *lease) release() {
	live := l.permit.Live()
	l.permit.Revoke()
	if !live {
		return
	}
	if err := l.engine.store.Release(context.Background(), l.holder.Lease); err != nil {
		l.engine.log.Warn("cannot release the lease, which will lapse", "error", err)
	}
}

func (l *lease) hold(runs []*run) {
	l.executing.Add(len(runs))
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range runs {
		l.runs[r.task.ID] = r
	}
}

func (l *lease) drop(r *run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The task's next run can be claimed before this one's record is acknowledged.
	if l.runs[r.task.ID] == r {
		delete(l.runs, r.task.ID)
	}
}

func (l *lease) held() []*run {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.runs))
}

func (l *lease) find(taskID, number int64) *run {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.runs[taskID]; r != nil && r.task.State.Number == number {
		return r
	}
	return nil
}
