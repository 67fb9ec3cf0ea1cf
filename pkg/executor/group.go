package executor

import (
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

const (
	signalExitBase = 128 // a shell reports death by signal N as 128+N

	// No event tells that a group's last member has gone, so after its leader
	// the helper looks, ever less often.
	firstLook = time.Millisecond
	lastLook  = 250 * time.Millisecond
)

// group is a command's process group, as the helper sees it.
type group struct {
	permit   uint64
	until    atomic.Int64 // the permit's instant
	canceled atomic.Bool
	changed  chan struct{}
}

func newGroup(permit terms) *group {
	g := &group{permit: permit.ID, changed: make(chan struct{}, 1)}
	g.until.Store(int64(permit.Until))
	return g
}

func (g *group) renew(permit terms) {
	if permit.ID == g.permit {
		g.until.Store(int64(permit.Until))
		g.wake()
	}
}

func (g *group) cancel() {
	g.canceled.Store(true)
	g.wake()
}

func (g *group) wake() {
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// verdict says why the command must end now, or byItself, and which signal it
// is due. It holds until the instant next, unless the node sends news.
func (g *group) verdict(nodeAlive context.Context, deadline instant) (why ending, due syscall.Signal, next instant) {
	at, until := now(), instant(g.until.Load())
	switch {
	case nodeAlive.Err() != nil:
		return byShutdown, syscall.SIGKILL, 0
	case at >= until:
		return byPermit, syscall.SIGKILL, 0
	case g.canceled.Load():
		return byCancel, syscall.SIGTERM, until
	case at >= deadline:
		return byTimeout, syscall.SIGTERM, until
	}
	return byItself, 0, min(until, deadline)
}

// run starts the command, and returns when its whole group is gone.
func (g *group) run(nodeAlive context.Context, s *spawner, l *launch, fds []int) report {
	var why ending
	leader, err := s.spawn(l, fds, func() bool {
		why, _, _ = g.verdict(nodeAlive, l.Deadline)
		return why == byItself
	})
	if err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		return report{Ending: byFailedStart, Errno: errno}
	}
	if leader == nil {
		return report{Ending: why}
	}
	return g.supervise(nodeAlive, leader, l.Deadline)
}

func (g *group) supervise(nodeAlive context.Context, leader *child, deadline instant) (r report) {
	var (
		killAt   instant // set by TERM
		killed   bool
		look     time.Duration // set once the leader has exited
		nodeGone = nodeAlive.Done()
		timer    = time.NewTimer(lastLook)
	)
	defer timer.Stop()
	for {
		why, due, next := g.verdict(nodeAlive, deadline)
		if r.Ending == byItself {
			r.Ending = why
		}
		switch {
		case killed || due == syscall.SIGKILL || killAt != 0 && killAt.remaining() <= 0:
			killed, next = true, now()+instant(lastLook)
			signalGroup(leader.pid, syscall.SIGKILL)
			if look == 0 {
				_ = syscall.Kill(leader.pid, syscall.SIGKILL) // in case it joined another group
			}
		case due == syscall.SIGTERM:
			if killAt == 0 {
				killAt = now() + instant(task.KillGrace)
				signalGroup(leader.pid, syscall.SIGTERM)
				signalGroup(leader.pid, syscall.SIGCONT) // a stopped process could not act on it
			}
			next = min(next, killAt)
		}
		wait := next.remaining()
		if look > 0 {
			wait, look = min(wait, look), min(2*look, lastLook)
		}
		timer.Reset(wait)
		select {
		case status := <-leader.exited:
			r.ExitCode, look = exitCode(status), firstLook
		case <-nodeGone:
			nodeGone = nil
		case <-g.changed:
		case <-timer.C:
		}
		if look > 0 && (groupIsEmpty(leader.pid) || look == lastLook && groupIsAllZombies(leader.pid)) {
			return r
		}
	}
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return signalExitBase + int(status.Signal())
	}
	return status.ExitStatus()
}
