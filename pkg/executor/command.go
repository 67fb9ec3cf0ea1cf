package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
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
	shortcut    shortcut
	stopReaping func()

	mu     sync.Mutex
	link   *link
	closed bool
}

func newCommander(environ []string) *commander {
	environ = slices.DeleteFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, "TICKRUN_") })
	c := &commander{environ: environ, shortcut: newShortcut(environ), stopReaping: func() {}}
	if os.Getpid() == 1 { // a container's orphans, and a dead helper's, fall to the node
		c.stopReaping = reapChildren(func(int, syscall.WaitStatus) {})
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
		<-l.gone
	}
	c.stopReaping()
}

// announce tells the helper, if there is one, that p has changed.
func (c *commander) announce(p *Permit) {
	c.mu.Lock()
	l := c.link
	c.mu.Unlock()
	if l != nil {
		l.send(order{}, p)
	}
}

// warm starts the first helper ahead of need. If that fails, a run will say why.
func (c *commander) warm() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil && !c.closed {
		c.link, _ = startHelper(c.environ)
	}
}

// enlist does link.expect on a living helper.
func (c *commander) enlist(done func(report)) (*link, uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, 0, shutDown
	}
	if c.link != nil {
		if run, ok := c.link.expect(done); ok {
			return c.link, run, nil
		}
	}
	l, err := startHelper(c.environ)
	if err != nil {
		return nil, 0, fmt.Errorf("start the node's helper process: %w", err)
	}
	c.link = l
	run, ok := l.expect(done)
	if !ok {
		return nil, 0, errors.New("the node's helper process exited as it started")
	}
	return l, run, nil
}

func (c *commander) run(ctx context.Context, p *Permit, job *Job, secrets *secret.Resolver) task.Result {
	start, err := c.prepare(job, secrets)
	if err != nil {
		return failed(err)
	}
	pipes, err := openPipes(job.Spec.Stdin, start.User)
	if err != nil {
		return failed(fmt.Errorf("open the command's pipes: %w", err))
	}
	defer pipes.close()

	var r report
	over, end := context.WithCancel(context.Background())
	defer end()
	l, run, err := c.enlist(func(final report) {
		r = final
		end()
	})
	if errors.Is(err, shutDown) {
		return shutDown.result()
	} else if err != nil {
		return failed(err)
	}
	l.send(order{Run: run, Start: start}, p, pipes.theirs...)
	pipes.closeTheirs()
	defer context.AfterFunc(ctx, func() { l.send(order{Run: run, Cancel: true}, p) })()
	select {
	case <-over.Done():
	case <-time.After(followAfter):
		pipes.follow(over)
	}
	_ = job.Output.record(pipes, secrets) // the exit status decides the outcome

	<-over.Done()
	if r.Ending == byPermit {
		p.Revoke() // an extension may have reached the helper too late
	}
	return resultOf(ctx, r, job, start)
}

func resultOf(ctx context.Context, r report, job *Job, start *launch) task.Result {
	switch r.Ending {
	case byItself:
		return exited(r.ExitCode)
	case byFailedStart:
		return failed(startError(r.Errno, job.Spec, start))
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
	return fmt.Errorf("%s: %w", what, errno)
}
