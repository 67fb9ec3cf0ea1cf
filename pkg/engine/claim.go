package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/store"
)

// retryEvery is the pause before a failed write is tried again.
const retryEvery = 200 * time.Millisecond

var errWedged = errors.New("this node cannot finish a run, and claims no more; restart it")

// claim takes as many tasks as the lane can start promptly, and starts them. If
// that is none, it returns a channel that closes when there is room.
func (e *Engine) claim(t *Tick, lane *lane, reach store.ClaimFilter) (claimed store.Claimed, full <-chan struct{}, err error) {
	e.claiming.Lock()
	defer e.claiming.Unlock()
	limit, full := lane.room(&reach)
	if limit == 0 {
		return claimed, full, nil
	}
	if full := e.recorder.backlog(); full != nil {
		return claimed, full, nil
	}
	if e.Draining() {
		return claimed, nil, nil
	}
	if e.condition.wedge() != nil {
		return claimed, nil, errWedged
	}
	defer func() { e.condition.noteClaim(err) }()
	lease, err := e.liveLease()
	if err != nil {
		return claimed, nil, err
	}
	lease.claiming.Store(true)
	defer lease.claiming.Store(false)

	// A later renewal proves nothing of these runs: they may have been swept before it.
	renewal := lease.latest.Load()
	claimed, err = e.store.Claim(context.Background(), lease.holder, reach, limit)
	if errors.Is(err, store.ErrInDoubt) {
		renewal, err = e.confirm(lease, &claimed)
	}
	if errors.Is(err, store.ErrLeaseLost) {
		// Renewing either brings the lease back or ends it, for the next claim.
		if err = lease.renew(); errors.Is(err, store.ErrLeaseLost) {
			err = nil
		}
		return store.Claimed{}, nil, err
	}
	if err != nil {
		return store.Claimed{}, nil, fmt.Errorf("claim: %w", err)
	}

	runs := make([]*run, len(claimed.Tasks))
	for i, task := range claimed.Tasks {
		permit := executor.NewPermit(renewal.permitEnd(task))
		runs[i] = &run{task: task, tick: t, lease: lease, permit: permit, clock: claimed.Clock, target: task.Spec.Target()}
	}
	runs = e.held.add(runs)
	lease.catchUp(runs, renewal)
	t.claimed(len(runs), nil)
	e.recorder.expect(len(runs))
	lane.start(runs, claimed.More)
	return claimed, nil, nil
}

// catchUp applies to new runs what has become of the lease since a renewal.
func (l *lease) catchUp(runs []*run, since *renewal) {
	latest, ended := l.latest.Load(), l.ended.Load()
	for _, r := range runs {
		if ended {
			r.kill("its lease had ended")
		} else if latest != since {
			r.permit.Extend(latest.permitEnd(r.task))
		}
	}
}

// confirm finds out whether a claim whose COMMIT got no answer took effect, and
// returns a renewal from before it knew. No other claim goes meanwhile, so it
// cannot mistake a later one for this.
func (e *Engine) confirm(lease *lease, claimed *store.Claimed) (*renewal, error) {
	for ; !lease.ended.Load() && e.abandoned.Err() == nil; time.Sleep(retryEvery) {
		if lease.age() > 3*e.sixthOfLease() {
			continue // the runs would have no time left
		}
		renewal := lease.latest.Load()
		held, err := e.store.Confirm(context.Background(), lease.holder.Lease, claimed.Tasks)
		if err == nil || errors.Is(err, store.ErrLeaseLost) {
			claimed.Tasks = held
			return renewal, err
		}
	}
	return nil, store.ErrLeaseLost
}
