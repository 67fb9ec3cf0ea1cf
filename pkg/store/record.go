package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/tickrun/tickrun/pkg/task"
)

// Finished is a run that has ended and waits to be recorded.
type Finished struct {
	// Claim is the task as Claim returned it. Record does not change it.
	Claim  *task.Task
	Ending task.Ending
}

// Receipt is the result of recording.
type Receipt struct {
	// Runs holds each run as recorded, in the order given. It is nil for a run
	// that is no longer its task's: it was swept, or is recorded already.
	Runs     []*task.Run
	FollowOn []int64
	// Events means that notifications may be waiting.
	Events bool
}

// Record saves up to a thousand finished runs of distinct tasks, and frees the
// tasks. It is safe to repeat after any error.
func (s *Store) Record(ctx context.Context, finished []Finished) (receipt Receipt, err error) {
	err = s.Update(ctx, func(tx *Tx) error {
		receipt = Receipt{Runs: make([]*task.Run, len(finished))}
		tasks, err := tx.lockClaimed(finished)
		if err != nil {
			return err
		}
		ended := make([]*task.Task, 0, len(finished))
		for i, f := range finished {
			t := tasks[f.Claim.ID]
			if t == nil || !t.Holds(f.Claim.State.Number, f.Claim.State.Current.Lease) {
				continue
			}
			t.Finish(tx.Now, f.Ending)
			receipt.Runs[i] = &t.Effects.Recorded.Run
			receipt.Events = receipt.Events || len(t.Effects.Events) > 0
			ended = append(ended, t)
		}
		// In the order of ids, neighbours share their pages.
		slices.SortFunc(ended, func(a, b *task.Task) int { return cmp.Compare(a.ID, b.ID) })
		err = tx.save(ended, isRunning)
		receipt.FollowOn = tx.followOn
		return err
	})
	return receipt, err
}

// lockClaimed locks the tasks of finished runs and returns them as they are
// now. Only those that were written since their claim need to be read again.
func (tx *Tx) lockClaimed(finished []Finished) (map[int64]*task.Task, error) {
	claims, ids := make(map[int64]*task.Task, len(finished)), make([]int64, len(finished))
	for i, f := range finished {
		// Should a task come twice, its earlier run was swept.
		if other := claims[f.Claim.ID]; other == nil || other.State.Number < f.Claim.State.Number {
			claims[f.Claim.ID] = f.Claim
		}
		ids[i] = f.Claim.ID
	}
	tasks, copies := make(map[int64]*task.Task, len(finished)), make([]task.Task, 0, len(finished))
	var changed []int64
	var id, revision int64
	err := tx.rows("SELECT s.id, s.revision FROM tickrun_states s"+tx.byPrimaryKey()+"WHERE s.id IN (?) ORDER BY s.id"+tx.traits.forUpdate,
		[]any{ids}, []any{&id, &revision}, func() error {
			if claims[id].Stored.Revision != revision {
				changed = append(changed, id)
				return nil
			}
			copies = append(copies, *claims[id])
			t := &copies[len(copies)-1]
			t.State.Current, t.Effects = new(*t.State.Current), task.Effects{}
			tasks[id] = t
			return nil
		})
	if err != nil {
		return nil, err
	}
	reloaded, err := tx.tasksByID(changed)
	for _, t := range reloaded {
		tasks[t.ID] = t
	}
	return tasks, err
}

// Stop is a run that its holder should cancel.
type Stop struct {
	TaskID, Number int64
	Reason         string
}

// Stops lists the runs under a lease that were canceled or are being replaced.
func (s *Store) Stops(ctx context.Context, lease int64) (stops []Stop, err error) {
	err = s.transact(ctx, s.pools.read, peeking, func(tx *Tx) error {
		tasks, err := tx.loadTasks(tx.using("tickrun_states_stop")+"WHERE s.stop_at > 0 AND s.stop_at <= ? AND s.lease_id = ?", tx.Now, lease)
		stops = nil
		for _, t := range tasks {
			if at, reason := t.StopAt(); at != 0 {
				stops = append(stops, Stop{TaskID: t.ID, Number: t.State.Number, Reason: reason})
			}
		}
		return err
	})
	return stops, err
}
