package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/task"
)

// MaxOutputsSource is the size of the largest file or reply that outputs are read from.
const MaxOutputsSource = 1 << 20

// Lookup gives the value of any reference in the job's definition. It is a secret.Lookup.
func (j *Job) Lookup(reference secret.Piece) (string, error) {
	if reference.Kind == secret.Secret {
		return j.Secrets.Lookup(reference)
	}
	return j.Task.ValueOf(reference)
}

// Outputs collects the named values that a run gives. It is nil for a task that
// declares none. Its methods are safe for concurrent use.
type Outputs struct {
	declared []string

	mu      sync.Mutex
	values  map[string]string
	problem error
}

func newOutputs(spec *task.Spec) *Outputs {
	if len(spec.Outputs) == 0 {
		return nil
	}
	return &Outputs{declared: spec.Outputs, values: map[string]string{}}
}

// Set keeps a value if its name is declared. The last one counts.
func (o *Outputs) Set(name, value string) {
	if o == nil || !slices.Contains(o.declared, name) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.values[name] = value
}

// Unreadable tells why there are no outputs. That fails a run that would have succeeded.
func (o *Outputs) Unreadable(why error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.problem = why
}

// addTo gives a successful result its outputs, masked, or fails it for lack of them.
func (o *Outputs) addTo(result *task.Result, spec *task.Spec, secrets *secret.Resolver) {
	if o == nil || result.Outcome != task.Succeeded {
		return
	}
	o.mu.Lock() // a function's goroutines may outlive its run
	defer o.mu.Unlock()
	values := make(map[string]string, len(o.values))
	for name, value := range o.values {
		values[name] = secrets.Mask(value)
	}
	if err := cmp.Or(o.problem, spec.CheckOutputs(values)); err != nil {
		result.Outcome, result.Error = task.Failed, err.Error()
		return
	}
	result.Outputs = values
}

// runWithValues holds a run to the parameters and outputs that its task declares.
func runWithValues(ctx context.Context, kind Kind, job *Job) task.Result {
	spec := job.Spec()
	if err := spec.CheckValues(job.Start().Values); err != nil {
		return Failed(fmt.Errorf("the task was changed while this run waited, so it did not start: %w", err))
	}
	job.Outputs = newOutputs(spec)
	result := kind.Run(ctx, job)
	job.Outputs.addTo(&result, spec, job.Secrets)
	return result
}
