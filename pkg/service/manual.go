package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/auth"
	"github.com/tickrun/tickrun/pkg/engine"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

const actionCancel = "task.cancel"

// A caller who does not wait for a run still waits this long for its start, so
// that the reply can say what became of it.
const startPatience, startPoll = time.Second, 10 * time.Millisecond

// Started is what became of a manual run. Its PendingRun always has the number.
type Started struct {
	api.PendingRun
	// Finished is set if the caller waited, and the run has ended.
	Finished *task.Run
}

// RunTask asks for a run and, if this node can take it now, runs it.
func (s *Service) RunTask(ctx context.Context, c Caller, name string, params api.RunTaskParams) (Started, error) {
	if err := c.Require(auth.Operator); err != nil {
		return Started{}, err
	}
	if s.engine.Draining() {
		return Started{}, engine.ErrDraining
	}
	var slot task.Time
	if params.Slot != nil {
		if slot = task.At(*params.Slot); slot <= 0 || params.Slot.UTC().Year() > 9999 {
			return Started{}, badRequest("slot must be after the start of 1970 and before the year 10000")
		}
	}
	t, number, err := s.requestRun(ctx, c, name, slot)
	if err != nil {
		return Started{}, err
	}
	pending := api.PendingRun{Task: name, Number: number, State: api.PendingStateWaiting}

	// The request is stored, so from here on a failure must not read as a
	// refusal: the caller would ask again, and get two runs.
	started, err := s.serve(ctx, t.ID, pending, waits(params.Wait))
	if err != nil && !errors.Is(err, task.ErrRefused) {
		if ctx.Err() == nil {
			s.log.Warn("cannot follow a manual run", "task", name, "error", err)
		}
		pending.Why = "It was asked for and will run once, but this node lost sight of it; look it up by its number."
		return Started{PendingRun: pending}, nil
	}
	return started, err
}

func (s *Service) requestRun(ctx context.Context, c Caller, name string, slot task.Time) (t *task.Task, number int64, err error) {
	t, err = s.operate(ctx, c, "task.run", name, func(now task.Time, t *task.Task) (_ string, err error) {
		if number, err = t.RequestRun(now, slot, c.Name); err != nil {
			return "", err
		}
		return fmt.Sprintf("run #%d for slot %s", number, t.State.Manual.Slot.Std().Format(time.RFC3339)), nil
	})
	return t, number, err
}

// beginServing opens a tick for one task. It takes its turn, since it sweeps first.
func (s *Service) beginServing(ctx context.Context, taskID int64) (tick *engine.Tick, err error) {
	ctx = context.WithoutCancel(ctx)
	err = s.queues.writes.do(ctx, func() error {
		tick, err = s.engine.Serve(ctx, taskID)
		return err
	})
	return tick, err
}

func (s *Service) serve(ctx context.Context, taskID int64, pending api.PendingRun, wait bool) (Started, error) {
	tick, err := s.beginServing(ctx, taskID)
	if err != nil {
		return Started{}, err
	}
	var poll <-chan time.Time
	if !wait {
		poll = time.Tick(startPoll)
	}
	for began := time.Now(); ; {
		over := false
		select {
		case <-tick.Done():
			over = true
		case <-poll:
		case <-ctx.Done():
			return Started{}, ctx.Err()
		}
		started, err := s.lookUp(ctx, pending, wait)
		if err != nil || over || started.State != api.PendingStateWaiting || time.Since(began) > startPatience {
			return started, err
		}
	}
}

func (s *Service) lookUp(ctx context.Context, pending api.PendingRun, wait bool) (started Started, err error) {
	err = s.readIn(ctx, s.queues.polls, func(tx *store.Tx) error {
		started = Started{PendingRun: pending}
		t, err := tx.Task(pending.Task)
		if err != nil {
			return err
		}
		cluster, err := tx.Cluster()
		if err != nil {
			return err
		}
		started.Why = t.Why(cluster)
		if t.State.Number < pending.Number && t.State.Manual != nil {
			if t.State.Current != nil {
				started.State, started.Why = api.PendingStateQueued, "It starts when the task's present run ends. "+started.Why
			}
			return nil
		}
		run, err := tx.Run(t, pending.Number)
		switch {
		case errors.Is(err, store.ErrNotFound) || err == nil && run.Cause != task.ByHand:
			return fmt.Errorf("%w: the run was canceled, or its task deleted, before it started", task.ErrRefused)
		case err != nil:
			return err
		case run.Outcome != task.Running:
			started.Why = fmt.Sprintf("Run #%d started, and has ended already.", run.Number)
			if wait {
				started.Finished = &run
			}
		}
		started.State = api.PendingStateRunning
		return nil
	})
	return started, err
}

// waitingRun is the manual run or retry that the task starts next, if any.
func waitingRun(t *task.Task) *api.WaitingRun {
	number := t.State.Number + 1
	if manual := t.State.Manual; manual != nil {
		return &api.WaitingRun{Number: number, Attempt: 1, Slot: manual.Slot.Std(), DueAt: manual.Due.Std()}
	}
	if retry := t.State.Retry; retry != nil {
		return &api.WaitingRun{Number: number, Attempt: retry.Attempt, Slot: retry.Slot.Std(), DueAt: retry.Due.Std()}
	}
	return nil
}

// CancelTask tells a run's node to stop it, and drops a waiting manual run or retry.
func (s *Service) CancelTask(ctx context.Context, c Caller, name string, params api.CancelTaskParams) (result api.Cancellation, err error) {
	_, err = s.operate(ctx, c, actionCancel, name, func(now task.Time, t *task.Task) (string, error) {
		state := &t.State
		dropped := api.Cancellation{Task: name, Message: "The run that was waiting was dropped."}
		result = dropped
		if state.Current != nil {
			result.Number, result.Message = state.Number, fmt.Sprintf("Run #%d on %s was told to stop.", state.Number, state.Current.Node)
		}
		switch {
		case params.Number == 0:
			return result.Message, t.Cancel(now, c.Name)
		case params.Number == result.Number:
			t.Stop("canceled by " + c.Name)
			return result.Message, nil
		case params.Number == state.Number+1 && state.Current == nil && waitingRun(t) != nil:
			return result.Message, t.Cancel(now, c.Name)
		case params.Number == state.Number+1 && state.Manual != nil:
			state.Manual, result = nil, dropped // the run that it was queued behind goes on
			return result.Message, nil
		}
		return "", conflict("run %s#%d is not in progress, so nothing was canceled", name, params.Number)
	})
	return result, err
}
