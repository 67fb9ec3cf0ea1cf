package service

import (
	"context"
	"fmt"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/auth"
	"github.com/tickrun/tickrun/pkg/engine"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// Tick runs what is due. Without waiting it returns no counts. A caller that
// hangs up stops nothing.
func (s *Service) Tick(ctx context.Context, c Caller, params api.TickParams) (api.TickResult, error) {
	if err := c.Require(auth.Tick); err != nil {
		return api.TickResult{}, err
	}
	window, err := optionalDuration("window", params.Window)
	if err != nil {
		return api.TickResult{}, err
	}
	if window != nil && *window > engine.MaxWindow {
		return api.TickResult{}, badRequest("window is %s; give at most %s, or start trigger with --self-tick", params.Window, task.Duration(engine.MaxWindow))
	}
	tick, err := s.engine.Tick(context.WithoutCancel(ctx), window)
	if err != nil || !waits(params.Wait) {
		return api.TickResult{}, err
	}
	select {
	case <-tick.Done():
	case <-ctx.Done():
		return api.TickResult{}, ctx.Err()
	}
	r, err := tick.Wait()
	return api.TickResult{Claimed: r.Claimed, Succeeded: r.Succeeded, Failed: r.Failed, Swept: r.Swept}, err
}

func waits(wait *bool) bool { return wait == nil || *wait }

func optionalDuration(parameter, text string) (*time.Duration, error) {
	if text == "" {
		return nil, nil
	}
	d, err := task.ParseDuration(text)
	if err != nil {
		return nil, badRequest("%s: %v", parameter, err)
	}
	return new(d.Std()), nil
}

// Sweep records the runs of dead nodes as lost. Runs under a live lease are
// only reported, or told to stop: freeing their tasks could make them overlap.
func (s *Service) Sweep(ctx context.Context, c Caller, params api.SweepParams) (result api.SweepResult, err error) {
	err = s.update(ctx, c, auth.Tick, func(tx *store.Tx) error {
		olderThan, err := optionalDuration("older_than", params.OlderThan)
		if err != nil {
			return err
		}
		var lost, live, canceled []task.Run
		switch {
		case olderThan == nil && params.Force:
			return badRequest("force would cancel every run; say which with older_than, such as older_than=10m")
		case olderThan == nil:
			lost, err = tx.Sweep(0)
		default:
			if lost, err = tx.Sweep(*olderThan); err == nil {
				live, err = overstayers(tx, c, *olderThan, params.Force)
			}
		}
		if err != nil {
			return err
		}
		if params.Force {
			live, canceled = nil, live
		}
		bounded := func(runs []task.Run) []task.Run { return append([]task.Run{}, runs[:min(len(runs), maxPage)]...) }
		result = api.SweepResult{
			Swept: len(lost), Lost: bounded(lost), Live: bounded(live), Canceled: bounded(canceled),
			Truncated: max(len(lost), len(live), len(canceled)) > maxPage,
		}
		audited := func(what string) func(task.Run) store.AuditEntry {
			return func(r task.Run) store.AuditEntry {
				return c.did("task.sweep", r.Task, fmt.Sprintf("run #%d on %s %s", r.Number, r.Node, what))
			}
		}
		return tx.Audit(append(convert(lost, audited("recorded as lost")), convert(canceled, audited("told to stop"))...)...)
	})
	if err == nil && result.Swept > 0 {
		s.log.Warn("sweep found lost runs", "count", result.Swept, "by", c.Name)
	}
	return result, err
}

// overstayers returns the runs that started longer ago than age and, with stop,
// tells their nodes to cancel them.
func overstayers(tx *store.Tx, c Caller, age time.Duration, stop bool) (runs []task.Run, err error) {
	note := func(t *task.Task) bool {
		run, running := t.CurrentRun(tx.Now)
		// Under its lock the task may show a later run than it did before.
		old := running && tx.Now.Std().Sub(run.StartedAt) >= age
		if old {
			runs = append(runs, run)
		}
		return old
	}
	tasks, err := tx.RunningLongerThan(age)
	if err != nil || !stop {
		for _, t := range tasks {
			note(t)
		}
		return runs, err
	}
	err = tx.Change(convert(tasks, func(t *task.Task) int64 { return t.ID }), func(t *task.Task) (bool, error) {
		if !note(t) {
			return false, nil
		}
		t.Stop(fmt.Sprintf("canceled by %s in a sweep of runs older than %s", c.Name, task.Duration(age)))
		return true, nil
	})
	return runs, err
}
