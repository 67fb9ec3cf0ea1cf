package tickrun

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/task"
)

// Run tells a function which run it is.
type Run struct {
	Task string
	// Number counts the task's runs. A later run has a higher one, so it can fence off an earlier.
	Number int64
	// Attempt is 1, and more on a retry.
	Attempt int
	// Slot is the time that the run stands for, in UTC. Its retries have the same.
	Slot time.Time
	// Shard counts from 0. Shards is 0 unless the task has some.
	Shard, Shards int
	// Output is shown as the run's output, also while it runs. It is safe for concurrent use.
	Output io.Writer
}

// Handle registers the function that tasks with "func: name" call. This node
// claims such tasks from then on, also if it is ticking already.
//
// An error or a panic fails the run. The context ends when the run times out or
// is canceled, when the node is interrupted, and when the run's lease and grace
// are over. The function must then return: nothing can kill it, so its task
// stays held until it does.
func (n *Node) Handle(name string, f func(context.Context, Run) error) error {
	if name == "" || f == nil {
		return fmt.Errorf("handle %q: give a name and a function", name)
	}
	caller := task.Spec{Name: "caller", Func: name}
	if problems := caller.Validate(); len(problems) > 0 {
		return fmt.Errorf("handle: %s", problems[0])
	}
	added := n.funcs.Add(name, func(ctx context.Context, job *executor.Job) error { return f(ctx, runOf(job)) })
	if !added {
		return fmt.Errorf("handle %q: this node has a function of that name already", name)
	}
	return nil
}

func runOf(job *executor.Job) Run {
	shard, shards := job.Task.Shard()
	return Run{
		Task: job.Spec().Name, Number: job.Number(), Attempt: job.Start().Attempt, Slot: job.Start().Slot.Std().UTC(),
		Shard: shard, Shards: shards, Output: job.Output,
	}
}
