package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tickrun/tickrun/pkg/store"
)

// retryEvery is the pause before a failed write is tried again.
const retryEvery = 200 * time.Millisecond

// claim takes as many tasks as the lane can start promptly, and starts them. If
// that is none, it returns a channel that closes when there is room.
func (e *Engine) claim(t *Tick, lane *lane, reach store.Reach) (claimed store.Claimed, full <-chan struct{}, err error) {
	e.claiming.Lock()
	defer e.claiming.Unlock()
	limit, full := lane.room()
	if limit == 0 {
		return claimed, full, nil
	}
	if full := e.recorder.backlog(); full != nil {
		return claimed, full, nil
	}
	if e.Draining() {
		return claimed, nil, nil
	}
	lease, err := e.liveLease()
	if err != nil {
		return claimed, nil, err
	}
	lease.claiming.Store(true)
	defer lease.claiming.Store(false)

	claimed, err = e.store.Claim(context.Background(), lease.holder, reach, limit)
	if errors.Is(err, store.ErrInDoubt) {
		err = e.confirm(lease, &claimed)
	}
	if errors.Is(err, store.ErrLeaseLost) {
		// The next claim takes a new one.
		lease.permit.Revoke()
		return store.Claimed{}, nil, nil
	}
	if err != nil {
		return store.Claimed{}, nil, fmt.Errorf("claim: %w", err)
	}

	runs := make([]*run, len(claimed.Tasks))
	for i, task := range claimed.Tasks {
		runs[i] = &run{task: task, tick: t, lease: lease, clock: claimed.Clock}
	}
	t.claimed(len(runs), nil)
	lease.hold(runs)
	e.recorder.expect(len(runs))
	lane.start(runs, claimed.More)
	return claimed, nil, nil
}

// confirm finds out whether a claim whose COMMIT got no answer took effect. No
// other claim goes meanwhile, so it cannot mistake a later one for this. If the
// lease ends first, a sweep records whatever it held as lost.
func (e *Engine) confirm(lease *lease, claimed *store.Claimed) error {
	for lease.permit.Live() {
		held, err := e.store.Confirm(context.Background(), lease.holder.Lease, claimed.Tasks)
		if err == nil || errors.Is(err, store.ErrLeaseLost) {
			claimed.Tasks = held
			return err
		}
		time.Sleep(retryEvery)
	}
	return store.ErrLeaseLost
}
