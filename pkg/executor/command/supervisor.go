package command

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// exitPatience is how long a helper without a node goes on killing what does not die.
const exitPatience = 3 * time.Second

// supervisor is the helper's state. One goroutine owns it, so that the helper's
// threads do not grow with its commands.
type supervisor struct {
	reports *outbox
	orphans orphans

	byRun   map[uint64]*command
	byShell map[int]*command
	queue   []*command // those that wait for a fork
	forks   chan fork  // has room for every spawner's
	forking int
	// A shell may be reaped before its fork has returned its id.
	reapedEarly map[int]exit

	table  *processTable // of this round, if one was needed
	timer  *time.Timer
	wakeAt instant
	exitAt instant // set when the node is gone
}

type exit struct {
	status syscall.WaitStatus
	at     instant
}

// run returns once orders is closed and the commands are gone.
func (s *supervisor) run(orders <-chan delivery, forked <-chan fork) {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	for s.exitAt == never || len(s.byRun) > 0 && s.exitAt.remaining() > 0 {
		select {
		case d, open := <-orders:
			if open {
				s.follow(d)
			} else {
				orders = nil
				s.exitAt = now() + instant(exitPatience)
				s.reviewUpTo(never)
			}
		case f := <-forked:
			s.started(f)
		case <-exits:
			s.reap()
		case <-s.timer.C:
			s.reviewUpTo(now())
		}
		s.startWaiting()
		s.table = nil
	}
}

func (s *supervisor) follow(d delivery) {
	switch {
	case d.Run == ping:
		s.report(report{Run: ping})
		return
	case d.Start == nil:
	case len(d.fds) == 0 || d.Start.HasStdin && len(d.fds) == 1:
		closeAll(d.fds)
		s.report(report{Run: d.Run, Ending: byFailedStart, Errno: syscall.EMFILE})
	default:
		s.byRun[d.Run] = &command{launch: d.Start, fds: d.fds, result: report{Run: d.Run}}
		s.queue = append(s.queue, s.byRun[d.Run])
	}
	if c := s.byRun[d.Run]; c != nil {
		c.until, c.canceled = d.Until, d.Cancel
		s.reviewNow(c)
	}
}

func (s *supervisor) startWaiting() {
	for len(s.queue) > 0 && s.forking < cap(s.forks) {
		c := s.queue[0]
		s.queue[0] = nil
		s.queue = s.queue[1:]
		if c.result.Ending == byItself {
			c.forkedAt = now()
			s.forking++
			s.forks <- fork{command: c, notAfter: min(c.until, c.launch.Deadline)}
		}
	}
}

func (s *supervisor) started(f fork) {
	c := f.command
	early, reaped := s.reapedEarly[f.pid]
	delete(s.reapedEarly, f.pid)
	s.forking--
	if s.forking == 0 {
		clear(s.reapedEarly)
	}
	if f.pid == 0 {
		c.result.Ending, c.result.Errno = byFailedStart, f.errno
		s.finish(c)
		return
	}
	c.shell = f.pid
	s.byShell[c.shell] = c
	s.setSessions(c, []int{c.shell})
	if reaped && early.at >= c.forkedAt {
		c.shellExited(early.status)
	}
	s.reviewNow(c)
}

func (s *supervisor) reap() {
	var exited []*command
	reapChildren(func(pid int, status syscall.WaitStatus) {
		delete(s.orphans.firstSeen, pid)
		if c := s.byShell[pid]; c != nil && !c.exited {
			c.shellExited(status)
			exited = append(exited, c)
		} else if s.forking > 0 {
			s.reapedEarly[pid] = exit{status, now()}
		}
	})
	for _, c := range exited {
		s.reviewNow(c)
	}
}

func (s *supervisor) reviewNow(c *command) {
	c.reviewAt = s.review(c)
	s.wakeBy(c.reviewAt)
}

// reviewUpTo reviews the commands that are due by then.
func (s *supervisor) reviewUpTo(then instant) {
	s.wakeAt = never
	s.wakeBy(s.exitAt)
	for _, c := range s.byRun {
		if c.reviewAt <= then {
			c.reviewAt = s.review(c)
		}
		s.wakeBy(c.reviewAt)
	}
}

func (s *supervisor) wakeBy(then instant) {
	if then < s.wakeAt {
		s.wakeAt = then
		s.timer.Reset(then.remaining())
	}
}

// processTable is nil if it cannot be read, as when files have run out.
func (s *supervisor) processTable() *processTable {
	if s.table == nil {
		s.table, _ = readProcessTable()
	}
	return s.table
}

func (s *supervisor) finish(c *command) {
	delete(s.byRun, c.result.Run)
	if s.byShell[c.shell] == c {
		delete(s.byShell, c.shell)
	}
	s.report(c.result)
}

func (s *supervisor) report(r report) { s.reports.add(r, len(s.byRun) >= busyCommands) }
