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
	// NextDue is when the first of the tasks is due again, or task.Never.
	NextDue task.Time
	// Events means that notifications may be waiting.
	Events bool
}

// Record saves up to a thousand finished runs, and frees their tasks. It is safe
// to repeat after any error.
func (s *Store) Record(ctx context.Context, finished []Finished) (receipt Receipt, err error) {
	// Hardly ever is a task written during its run. So the first attempt goes by
	// the claims, guarded by their revisions, and only a later one reads again.
	first := true
	err = s.Update(ctx, func(tx *Tx) (err error) {
		var tasks []*task.Task
		if first {
			tasks, first = asClaimed(finished), false
		} else if tasks, err = tx.lockClaimed(finished); err != nil {
			return err
		}
		receipt = Receipt{Runs: make([]*task.Run, len(finished)), NextDue: task.Never}
		ended := make([]*task.Task, 0, len(finished))
		for i, f := range finished {
			t := tasks[i]
			if t == nil || !t.Holds(f.Claim.State.Number, f.Claim.State.Current.Lease) {
				continue
			}
			t.Finish(tx.Now, f.Ending)
			receipt.Runs[i] = &t.Effects.Recorded.Run
			receipt.Events = receipt.Events || len(t.Effects.Events) > 0
			receipt.NextDue = min(receipt.NextDue, t.DueAt())
			ended = append(ended, t)
		}
		slices.SortFunc(ended, func(a, b *task.Task) int { return cmp.Compare(a.ID, b.ID) })
		err = tx.save(ended, isRunning)
		receipt.FollowOn = tx.followOn
		return err
	})
	return receipt, err
}

// asClaimed copies the claims, so that a failed attempt leaves them as they were.
func asClaimed(finished []Finished) []*task.Task {
	tasks, copies := make([]*task.Task, len(finished)), make([]task.Task, len(finished))
	for i, f := range finished {
		copies[i], tasks[i] = *f.Claim, &copies[i]
		tasks[i].State.Current, tasks[i].Effects = new(*f.Claim.State.Current), task.Effects{}
	}
	return tasks
}

func (tx *Tx) lockClaimed(finished []Finished) ([]*task.Task, error) {
	tasks := make([]*task.Task, len(finished))
	for i, f := range finished {
		tasks[i] = f.Claim
	}
	locked, err := tx.lockTasks(idsOf(tasks), tx.traits.forUpdate)
	byID := index(locked)
	for i, claim := range tasks {
		tasks[i] = byID[claim.ID]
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
