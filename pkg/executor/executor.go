// Package executor carries out one run: a command or an HTTP request.
//
// Commands are started by a helper, a second process of the node's own binary.
// It outlives the node just long enough to kill them, and keeps time for them
// while the node is stopped. The node's watchdog does the same for the helper.
package executor

import (
	"context"
	"os"
	"time"

	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/task"
)

// spareThreads is for the system calls that a node has under way.
const spareThreads = 10

// Options configures an Executor.
type Options struct {
	Secrets        *secret.Source
	AllowLinkLocal bool
	UserAgent      string
	// InheritPostgresLogin lets commands have PGPASSWORD and its relatives. It is
	// for a node that does not log in to PostgreSQL itself.
	InheritPostgresLogin bool
}

// Executor runs jobs, any number at once.
type Executor struct {
	secrets  *secret.Source
	commands *commander
	requests *requester
}

// Job is one run to carry out.
type Job struct {
	Spec    *task.Spec
	Number  int64
	Attempt int // from 1
	Slot    time.Time
	Timeout time.Duration
	Output  *Capture // may be nil, if nobody follows the run
	// Cancelable, if set, is first handed a way to end this run alone. That
	// spares a caller with many runs a context for each.
	Cancelable interface {
		CancelWith(context.CancelCauseFunc)
		// Stuck is told why a run that should have ended may still be alive.
		Stuck(why string)
	}

	deadline time.Time
}

func (j *Job) stuck(why string) {
	if j.Cancelable != nil {
		j.Cancelable.Stuck(why)
	}
}

func (j *Job) slotText() string { return j.Slot.UTC().Format(time.RFC3339) }

// New returns an Executor whose commands inherit the present environment. The
// program must have called RunHelperIfAsked.
func New(opts Options) *Executor {
	reserveThreads(min(processors()+spareThreads, processLimit()/8))
	environ := inherited(os.Environ(), opts.InheritPostgresLogin)
	return &Executor{secrets: opts.Secrets, commands: newCommander(environ), requests: newRequester(opts)}
}

// Warm readies the Executor for a job of this kind that is about to come.
func (e *Executor) Warm(kind task.Kind) {
	if kind == task.KindCommand {
		e.commands.warm()
	}
}

// Close kills the commands that still run, and waits until they are gone, or
// for a few seconds if they do not die.
func (e *Executor) Close() {
	e.commands.close()
	e.requests.transport.CloseIdleConnections()
}

// Run carries out job and returns when nothing of it is left. When ctx ends, a
// command gets TERM, and KILL after task.KillGrace; when p ends, KILL at once.
//
// If a process outlives KILL, Run reports that as Stuck and goes on waiting.
func (e *Executor) Run(ctx context.Context, p *Permit, job Job) task.Result {
	if job.Output == nil {
		job.Output = new(Capture)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if job.Cancelable != nil {
		job.Cancelable.CancelWith(cancel)
	}
	job.deadline = p.enforce(job.Timeout, cancel)
	defer p.release()
	secrets := e.secrets.ResolverContext(ctx)
	var result task.Result
	switch {
	case ctx.Err() != nil:
		result = stopped(ctx)
	case job.Spec.Kind() == task.KindHTTP:
		result = e.requests.run(ctx, p, &job, secrets)
	default:
		result = e.commands.run(ctx, p, &job, secrets)
	}
	result.Error = oneShortLine(secrets.Mask(result.Error))
	result.Output = job.Output.Snapshot()
	return result
}
