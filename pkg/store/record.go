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
	// Runs holds each run as recorded, in the order given. One that was swept
	// meanwhile is lost, with a LateOutcome. One that is recorded already, or
	// that the database does not know, is nil.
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
	trusting := !slices.ContainsFunc(finished, func(f Finished) bool { return f.Claim.IsPart() })
	err = s.updateOwnRuns(ctx, func(tx *Tx) (err error) {
		var tasks []*task.Task
		if trusting {
			tasks, trusting = asClaimed(finished), false
		} else if tasks, err = tx.lockClaimed(finished); err != nil {
			return err
		}
		receipt, err = tx.record(finished, tasks)
		return err
	})
	return receipt, err
}

// record ends the runs, given the task of each.
func (tx *Tx) record(finished []Finished, tasks []*task.Task) (Receipt, error) {
	receipt := Receipt{Runs: make([]*task.Run, len(finished)), NextDue: task.Never}
	changed := make([]*task.Task, 0, len(finished))
	for i, t := range tasks {
		f := &finished[i]
		if t != nil && t.RunsAs(f.Claim) {
			receipt.Runs[i] = tx.end(t, f.Ending)
		} else {
			late, err := tx.recordLate(f)
			if err != nil {
				return receipt, err
			}
			receipt.Runs[i] = late
			if late == nil || t == nil || !t.HearLate(tx.Now, late) {
				continue
			}
		}
		whole := cmp.Or(t.Owner, t)
		receipt.Events = receipt.Events || len(whole.Effects.Events) > 0
		receipt.NextDue = min(receipt.NextDue, t.DueAt(), whole.DueAt())
		changed = append(changed, t)
	}
	slices.SortFunc(changed, func(a, b *task.Task) int { return cmp.Compare(a.ID, b.ID) })
	err := tx.save(slices.Compact(changed), anyStatus)
	receipt.FollowOn = tx.followOn
	return receipt, err
}

// end finishes a run in progress or, if it is to go on elsewhere, leaves it open.
func (tx *Tx) end(t *task.Task, ending task.Ending) *task.Run {
	if ending.Outcome != task.Running {
		t.Finish(tx.Now, ending)
	} else {
		t.Open()
	}
	if t.State.Current == nil || t.Expire(tx.Now) {
		return &t.Effects.Recorded.Run
	}
	run, _ := t.CurrentRun(tx.Now)
	return &run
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
