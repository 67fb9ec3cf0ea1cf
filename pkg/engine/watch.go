package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/store"
)

const (
	watchEvery = 250 * time.Millisecond
	// shareAfter spares short runs any write, and spaces out those of long ones.
	shareAfter = 500 * time.Millisecond
	// shareBytes bounds one round's writes. Those left over go first in the next.
	shareBytes = 1 << 20
)

// watch connects the lease's runs with the other nodes: it carries out cancels,
// and shares output and troubles. After a failure the next round tries again.
func (l *lease) watch() {
	for time.Sleep(watchEvery); !l.ended.Load(); time.Sleep(watchEvery) {
		runs := l.engine.held.under(l)
		err := l.tellStuck(runs)
		if l.reconcileSoon.Swap(false) {
			err = errors.Join(err, l.reconcile())
		}
		long := slices.DeleteFunc(runs, func(r *run) bool { return r.runningFor() < watchEvery/2 })
		if len(long) > 0 {
			err = errors.Join(err, l.stopRuns(), l.shareOutput(long))
		}
		if err != nil {
			l.engine.log.Debug("cannot watch runs", "error", err)
		}
	}
}

func (l *lease) tellStuck(runs []*run) error {
	e := l.engine
	for _, r := range runs {
		why := r.stuckBecause()
		if why == r.stuckTold || r.ended.Load() {
			continue
		}
		if err := e.store.MarkStuck(context.Background(), l.holder.Lease, r.id(), why); err != nil {
			return err
		}
		r.stuckTold = why
		if why != "" {
			e.log.Error("run is stuck", "task", r.task.Spec.Name, "number", r.id().Number, "reason", why)
		}
	}
	return nil
}

func (l *lease) stopRuns() error {
	stops, now, err := l.engine.store.Stops(context.Background(), l.holder.Lease)
	if l.latest.Load().Silent(now) {
		// The database's clock has jumped ahead, and sweepers will not wait long.
		l.renewSoon.Store(true)
	}
	for _, stop := range stops {
		if r := l.engine.held.of(stop.TaskID); r != nil && r.id() == stop.RunID {
			r.cancelBecause(stop.Reason)
		}
	}
	return err
}

func (l *lease) shareOutput(runs []*run) error {
	runs = slices.DeleteFunc(runs, func(r *run) bool {
		return r.runningFor() < shareAfter || time.Since(r.sharedAt) < shareAfter || r.output.Size() == r.shared
	})
	slices.SortFunc(runs, func(a, b *run) int { return a.sharedAt.Compare(b.sharedAt) })
	var progress []store.Progress
	for bytes := int64(0); bytes < shareBytes && len(progress) < len(runs); {
		r := runs[len(progress)]
		output := r.output.Snapshot()
		progress = append(progress, store.Progress{
			TaskID: r.task.ID, Number: r.task.State.Number, Output: output, Shared: r.shared,
		})
		bytes += min(output.Size-r.shared, int64(len(output.Kept)))
	}
	if len(progress) == 0 {
		return nil
	}
	began := time.Now()
	if err := l.engine.store.Share(context.Background(), progress); err != nil {
		return err
	}
	for i, p := range progress {
		runs[i].shared, runs[i].sharedAt = p.Output.Size, began
	}
	return nil
}
