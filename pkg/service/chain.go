package service

import (
	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

const chainSteps = 100

// readChain shows a task among its ancestors and descendants. It is empty for a task in no chain.
func readChain(tx *store.Tx, t *task.Task) (api.Chain, error) {
	if !t.State.Followed && t.State.Upstream == nil {
		return api.Chain{}, nil
	}
	tasks, more, err := tx.Chain(t, chainSteps)
	steps := convert(tasks, func(t *task.Task) api.ChainStep {
		step := t.Step(tx.Now)
		return api.ChainStep{
			Task: t.Spec.Name, After: t.Spec.After, AfterFailure: t.Spec.AfterFailure,
			State: step.State, Slot: instant(step.Slot), Number: step.Number, Detail: step.Detail,
		}
	})
	return api.Chain{Steps: steps, Truncated: more}, err
}
