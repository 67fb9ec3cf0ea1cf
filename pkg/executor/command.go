package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/task"
)

// followAfter is how long output may wait in its pipe. A quick command's is read
// once, at its end, which spares the node being woken for it.
const followAfter = 50 * time.Millisecond

// commander runs commands through a helper, which it starts when one is needed.
type commander struct {
	environ     []string
	lookups     lookups
	stopReaping func()
	watchdogs   sync.WaitGroup

	mu     sync.Mutex
	link   *link
	closed bool
}

func newCommander(environ []string) *commander {
	c := &commander{environ: environ, stopReaping: func() {}}
	if os.Getpid() == 1 { // a container's orphans, and a dead helper's, fall to the node
		c.stopReaping = reapAsInit()
	}
	return c
}

func (c *commander) close() {
	c.mu.Lock()
	l := c.link
	c.closed = true
	c.mu.Unlock()
	if l != nil {
		l.hangUp()
		defer time.AfterFunc(exitPatience, l.abandon).Stop()
	}
	waitAtMost(exitPatience+stuckAfter, c.watchdogs.Wait)
	c.stopReaping()
}

// warm starts the first helper ahead of need. If that fails, a run will say why.
func (c *commander) warm() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil && !c.closed {
		_ = c.startHelperLocked()
	}
}

func (c *commander) startHelperLocked() error {
	l, err := startHelper(c.environ)
	if err != nil {
		return fmt.Errorf("start the node's helper process: %w", err)
	}
	c.link = l
	c.watchdogs.Go((&watchdog{link: l}).run)
	return nil
}

// enlist does link.expect on a living helper.
func (c *commander) enlist(p *pending) (*link, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, shutDown
	}
	if c.link != nil && c.link.expect(p) {
		return c.link, nil
	}
	if err := c.startHelperLocked(); err != nil {
		return nil, err
	}
	if !c.link.expect(p) {
		return nil, fmt.Errorf("the node's helper process exited as it started: %w", syscall.EAGAIN)
	}
	return c.link, nil
}

func (c *commander) run(ctx context.Context, p *Permit, job *Job, secrets *secret.Resolver) task.Result {
	return outwaitShortage(ctx, func() (task.Result, error) {
		start, err := c.lookups.prepare(ctx, job, secrets)
		if err != nil {
			return task.Result{}, err
		}
		return c.execute(ctx, p, job, start, secrets)
	})
}

// execute returns an error if the command did not start.
func (c *commander) execute(
	ctx context.Context, permit *Permit, job *Job, start *launch, secrets *secret.Resolver,
) (task.Result, error) {
	pipes, err := openPipes(job.Spec.Stdin, start.User)
	if err != nil {
		return task.Result{}, fmt.Errorf("open the command's pipes: %w", err)
	}
	defer pipes.close()

	var r report
	over, end := context.WithCancel(context.Background())
	defer end()
	p := &pending{
		ctx: ctx, permit: permit, launch: start, stuck: job.stuck,
		done: func(final report) {
			r = final
			end()
		},
	}
	l, err := c.enlist(p)
	if errors.Is(err, shutDown) {
		return shutDown.result(), nil
	} else if err != nil {
		return task.Result{}, err
	}
	permit.onChange(func() { l.send(p, nil) })
	defer permit.onChange(nil)
	defer context.AfterFunc(ctx, func() { l.cancel(p) })()
	l.send(p, start, pipes.theirs...)
	pipes.closeTheirs()
	select {
	case <-over.Done():
	case <-time.After(followAfter):
		pipes.follow(over)
	}
	_ = job.Output.record(pipes, secrets) // the exit status decides the outcome

	<-over.Done()
	switch r.Ending {
	case byFailedStart:
		return task.Result{}, startError(r.Errno, job.Spec, start)
	case byPermit:
		permit.Revoke() // an extension may have reached the helper too late
	}
	return resultOf(ctx, r, job), nil
}

func resultOf(ctx context.Context, r report, job *Job) task.Result {
	switch r.Ending {
	case byItself:
		return exited(r.ExitCode)
	case byTimeout:
		return timedOut(job.Timeout).result()
	case byCancel:
		return stopped(ctx)
	case byPermit:
		return lapsed.result()
	case byShutdown:
		return shutDown.result()
	default:
		return Stop{task.Interrupted, "the node's helper process died, so the command was killed"}.result()
	}
}

func exited(code int) task.Result {
	if code == 0 {
		return task.Result{Outcome: task.Succeeded, ExitCode: &code}
	}
	reason := fmt.Sprintf("exit status %d", code)
	if name := unix.SignalName(syscall.Signal(code - signalExitBase)); name != "" {
		reason += " (usually " + name + ")"
	} else if code == 127 {
		reason += " (usually a program that was not found)"
	}
	return task.Result{Outcome: task.Failed, ExitCode: &code, Error: reason}
}

// startError adds what the system leaves out: it gives one number for
// switching user, entering the folder and loading the shell.
func startError(errno syscall.Errno, spec *task.Spec, start *launch) error {
	if start.User != nil && errno == syscall.EPERM {
		return fmt.Errorf("this node may not switch to user %s; run it as root, or remove user from the task", spec.User)
	}
	what := "start shell " + start.Shell
	if start.Dir != "" {
		what += " in folder " + start.Dir
	}
	if start.User != nil {
		what += " as user " + spec.User
	}
	switch errno {
	case syscall.ETIMEDOUT:
		return fmt.Errorf("%s: the file system does not answer", what)
	case syscall.EAGAIN:
		return fmt.Errorf("%s: %w (usually the process limit)", what, errno)
	}
	return fmt.Errorf("%s: %w", what, errno)
}
