package command

import (
	"slices"
	"syscall"
	"time"
)

const (
	// The watchdog counts its rounds and not the time, which also passes while
	// the node itself is stopped.
	watchEvery    = 250 * time.Millisecond
	stalledRounds = 8  // a fork that sleeps so long is killed
	hungRounds    = 40 // a helper that is silent so long is replaced

	stuckAfter   = time.Second // since KILL
	explainEvery = 5 * time.Second
)

// watchdog is the node's check on one helper. It wakes a stopped one, replaces a
// hung one, kills what the helper should have, and reports what does not die.
type watchdog struct {
	*link
	dead   bool        // the helper is
	silent int         // rounds without a word from it
	forks  map[int]int // rounds for which each of its forks has slept
	table  *processTable
}

// run returns once the helper has died and its commands are gone.
func (w *watchdog) run() {
	for !w.dead {
		w.round()
	}
	for pause := firstLook; ; pause = min(2*pause, watchEvery) {
		runs := w.pendingRuns()
		if len(runs) == 0 {
			return
		}
		w.table = nil
		for _, p := range runs {
			w.takeOver(p)
		}
		time.Sleep(pause)
	}
}

func (w *watchdog) round() {
	var due <-chan time.Time
	wake := w.wake
	if !w.idle() {
		w.ping()
		due, wake = time.After(watchEvery), nil
	}
	select {
	case <-w.died:
		w.dead = true
	case <-wake:
	case <-due:
		w.table = nil
		w.checkHelper()
		w.checkRuns()
	}
}

func (w *watchdog) checkHelper() {
	if w.heard.Swap(false) {
		w.silent = 0
		return
	}
	w.silent++
	_ = w.helper.Process.Signal(syscall.SIGCONT) // fails only if it is dead
	if w.silent >= hungRounds {
		w.abandon()
	}
}

func (w *watchdog) checkRuns() {
	slowStart := false
	for _, p := range w.pendingRuns() {
		p.rounds++
		slowStart = slowStart || p.rounds > 1 && p.sessions.Load() == nil
		why := p.overdue()
		if why == byItself {
			continue
		}
		if p.killedAt == 0 {
			p.killedAt = now()
		}
		if w.silent > 1 { // SIGCONT has not helped
			w.kill(p, why)
		}
		w.checkStuck(p)
	}
	if slowStart {
		w.killStalledForks()
	} else {
		w.forks = nil
	}
}

// overdue says why the run should be dead by now, or byItself.
func (p *pending) overdue() ending {
	switch {
	case !p.permit.Live():
		return byPermit
	case instant(p.killAt.Load()).remaining() > 0:
		return byItself
	case p.ctx.Err() != nil:
		return byCancel
	}
	return byTimeout
}

// killStalledForks frees a helper whose child hangs on its folder or its shell.
// Until such a child has loaded the shell it can hold up the whole helper.
func (w *watchdog) killStalledForks() {
	if !w.readTable() {
		return
	}
	forks := map[int]int{}
	for _, child := range w.table.byParent[w.helper.Process.Pid] {
		// It has the name of the thread that forked it.
		if !child.forked || !child.sleeping || child.name != helperName && child.name != "exe" {
			continue
		}
		forks[child.pid] = w.forks[child.pid] + 1
		if forks[child.pid] >= stalledRounds {
			w.stalled.Store(child.pid, true)
			_ = syscall.Kill(child.pid, syscall.SIGKILL)
		}
	}
	w.forks = forks
}

// takeOver ends a command whose helper has died.
func (w *watchdog) takeOver(p *pending) {
	if w.aborted.Load() {
		w.finish(report{Run: p.run, Ending: byFailedStart, Errno: syscall.EAGAIN})
		return
	}
	if p.killedAt == 0 {
		p.killedAt = now()
	}
	if p.sessions.Load() == nil && w.readTable() {
		w.findSessions(p)
	}
	w.kill(p, byHelperDeath)
	if w.table != nil && len(w.survivors(p)) == 0 {
		p.emptyLooks++
	} else {
		p.emptyLooks = 0
	}
	// A second look sees what forked during the first. An unknown session shows
	// only once its shell has died, so that gets some 100 ms.
	if p.emptyLooks >= 2 && p.sessions.Load() != nil || p.emptyLooks >= 8 {
		w.finish(report{Run: p.run, Ending: byHelperDeath})
		return
	}
	w.checkStuck(p)
}

// findSessions looks for a command that the helper started in its last moment,
// and never told of: a session without its shell that has the run's variables.
func (w *watchdog) findSessions(p *pending) {
	var sessions []int
	for session, members := range w.table.bySession {
		hasShell := slices.ContainsFunc(members, func(m process) bool { return m.pid == session })
		if session > 1 && !hasShell && slices.ContainsFunc(members, p.launch.started) {
			sessions = append(sessions, session)
		}
	}
	if len(sessions) > 0 {
		p.sessions.Store(&sessions)
	}
}

// kill first notes why, as a helper that wakes would take the death for the
// command's own. A command that has already ended keeps its result.
func (w *watchdog) kill(p *pending, why ending) {
	known := p.sessions.Load()
	if known == nil {
		return
	}
	sessions := *known
	if w.readTable() {
		sessions = w.table.follow(sessions)
		p.sessions.CompareAndSwap(known, &sessions)
	}
	if w.table == nil || len(w.table.members(sessions)) > 0 {
		p.killedFor.CompareAndSwap(nil, &why)
	}
	signalSessions(w.table, sessions, syscall.SIGKILL)
}

// checkStuck says why a run has outlived KILL. The run goes on waiting for its
// processes, and so holds its task.
func (w *watchdog) checkStuck(p *pending) {
	if time.Duration(now()-p.killedAt) >= stuckAfter && p.explainAt.remaining() <= 0 {
		p.explainAt = now() + instant(explainEvery)
		p.stuck(w.explain(p))
	}
}

func (w *watchdog) explain(p *pending) string {
	survivors := w.survivors(p)
	switch {
	case len(survivors) > 0:
		return whyAlive(survivors)
	case w.silent > 0 && !w.dead:
		return "the node's helper process does not answer"
	case p.sessions.Load() == nil:
		return "the command hangs as it starts, as on a hung mount or disk"
	}
	return "a process that the node cannot see has not ended"
}

func (w *watchdog) survivors(p *pending) []process {
	sessions := p.sessions.Load()
	if sessions == nil || !w.readTable() {
		return nil
	}
	return w.table.members(*sessions)
}

// readTable reads it once a round, and reports whether there is one.
func (w *watchdog) readTable() bool {
	if w.table == nil {
		w.table, _ = readProcessTable()
	}
	return w.table != nil
}
