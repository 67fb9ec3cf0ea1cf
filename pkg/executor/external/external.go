// Package external runs the tasks whose work something else starts.
package external

import (
	"context"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/task"
)

// Kind opens a run for each slot, which a ping or its timeout ends.
type Kind struct{}

// Traits implements executor.Kind. A run holds its place only until it is open.
func (Kind) Traits() executor.Traits { return executor.Traits{Kind: task.KindExternal, Limit: 1000} }

// Warm has nothing to do.
func (Kind) Warm() {}

// Close has nothing to do.
func (Kind) Close() {}

// Run leaves the run open.
func (Kind) Run(context.Context, *executor.Job) task.Result {
	return task.Result{Outcome: task.Running}
}
