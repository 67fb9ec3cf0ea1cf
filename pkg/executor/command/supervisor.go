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
	sampler *sampler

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
	usage  syscall.Rusage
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
		case <-s.sampler.timer.C:
			s.sample()
		case then := <-s.sampler.done:
			then()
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
		c.meter.addReaped(&early.usage, &s.sampler.floor)
	}
	s.sampler.begin(c)
	s.reviewNow(c)
}

func (s *supervisor) reap() {
	var exited []*command
	s.orphans.read() // nothing tells a process's session once it is reaped
	reapChildren(func(pid int, status syscall.WaitStatus, usage *syscall.Rusage) {
		orphan, isOrphan := s.orphans.known[pid]
		delete(s.orphans.known, pid)
		if c := s.byShell[pid]; c != nil && !c.exited {
			c.shellExited(status)
			c.meter.addReaped(usage, &s.sampler.floor)
			exited = append(exited, c)
		} else if c := s.byShell[orphan.session]; isOrphan && c != nil && orphan.firstSeen >= c.forkedAt {
			c.meter.addReaped(usage, &s.sampler.floor)
		} else if s.forking > 0 {
			s.reapedEarly[pid] = exit{status, *usage, now()}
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
	c.result.PeakMemory, c.result.CPUTime = c.meter.figures()
	s.report(c.result)
}

func (s *supervisor) report(r report) { s.reports.add(r, len(s.byRun) >= busyCommands) }
