package engine

import (
	"context"
	"slices"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

const unknownToDatabase = "the database no longer has it as running"

// reconcile makes the database and the node agree on what runs under the lease.
// They differ after a forced sweep, and when the database has lost commits.
func (l *lease) reconcile() error {
	strays, unknown, err := l.differences()
	if err != nil {
		return err
	}
	for _, r := range unknown {
		r.kill(unknownToDatabase)
	}
	if len(strays) == 0 {
		return nil
	}
	lost, err := l.engine.store.Disown(context.Background(), l.holder.Lease, strays)
	if err != nil {
		return err
	}
	for i := range lost {
		l.engine.logRun(&lost[i])
	}
	return nil
}

// differences returns the runs that only the database has, and those that only
// the node has and is still executing.
func (l *lease) differences() (strays []store.RunID, unknown []*run, err error) {
	e, ctx := l.engine, context.Background()
	// With no claim under way the node's runs can only become fewer, and only
	// after their records. So whatever else the database shows is a stray.
	e.claiming.Lock()
	ours := e.held.under(l)
	stored, err := e.store.RunsUnder(ctx, l.holder.Lease)
	e.claiming.Unlock()
	if err != nil {
		return nil, nil, err
	}
	unmatched := make(map[store.RunID]*run, len(ours))
	for _, r := range ours {
		unmatched[r.id()] = r
	}
	for _, id := range stored {
		if unmatched[id] == nil {
			strays = append(strays, id)
		}
		delete(unmatched, id)
	}

	var doubtful []*task.Task
	for _, r := range unmatched {
		if !r.ended.Load() {
			unknown = append(unknown, r)
			doubtful = append(doubtful, r.task)
		}
	}
	if len(unknown) == 0 {
		return strays, nil, nil
	}
	// Ask again by id: a clock that has just gone back hides runs from the first.
	confirmed, err := e.store.Confirm(ctx, l.holder.Lease, doubtful)
	return strays, slices.DeleteFunc(unknown, func(r *run) bool { return slices.Contains(confirmed, r.task) }), err
}
