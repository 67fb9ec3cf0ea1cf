package command

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/task"
)

// link is the node's end of one helper process.
type link struct {
	conn    *net.UnixConn
	helper  *exec.Cmd
	died    chan struct{} // closed once the helper has
	wake    chan struct{} // for an idle watchdog
	heard   atomic.Bool   // from the helper, since the watchdog last asked
	pinging atomic.Bool
	aborted atomic.Bool // it crashed as it started, as Go does if it can make no thread
	stalled sync.Map    // the ids of the forks that the watchdog killed

	sending sync.Mutex
	encoded bytes.Buffer
	encoder *gob.Encoder

	mu      sync.Mutex
	lastRun uint64
	waiting map[uint64]*pending
	ended   bool // it takes no more runs
}

// pending is a command as the node sees it, from its order to its last report.
type pending struct {
	run    uint64
	ctx    context.Context
	permit *executor.Permit
	launch *launch
	stuck  func(why string)
	done   func(report) // called exactly once

	sessions  atomic.Pointer[[]int]  // nil until the helper has told of its start
	killAt    atomic.Int64           // an instant; the permit may end sooner
	killedFor atomic.Pointer[ending] // nil unless the watchdog did the killing

	// These are the watchdog's own.
	rounds, emptyLooks  int
	killedAt, explainAt instant
}

func startHelper(environ []string) (*link, error) {
	self, err := ownBinary()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	l := &link{
		conn: conn.(*net.UnixConn), waiting: map[uint64]*pending{},
		died: make(chan struct{}), wake: make(chan struct{}, 1),
	}
	l.encoder = gob.NewEncoder(&l.encoded)
	l.helper = &exec.Cmd{
		Path: self, Args: []string{helperName}, Env: environ, Stdin: theirs, Stderr: os.Stderr,
		SysProcAttr: helperAttributes(),
	}
	if err := l.helper.Start(); err != nil {
		conn.Close()
		return nil, err
	}
	go l.listen()
	return l, nil
}

func socketPair() (a, b *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot make a socket that is born close-on-exec
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "link"), os.NewFile(uintptr(fds[1]), "link"), nil
}

// expect numbers a run. It reports false if the helper has died.
func (l *link) expect(p *pending) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return false
	}
	l.lastRun++
	p.run = l.lastRun
	p.killAt.Store(int64(p.launch.Deadline + instant(task.KillGrace)))
	l.waiting[p.run] = p
	nudge(l.wake)
	return true
}

func (l *link) pendingRuns() []*pending {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.waiting))
}

func (l *link) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.waiting) == 0
}

// send reads the run's state in its turn, so that the helper never gets an older
// one after a newer.
func (l *link) send(p *pending, start *launch, fds ...int) {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.write(&order{Run: p.run, Start: start, Until: endOf(p.permit), Cancel: p.ctx.Err() != nil}, fds)
}

// cancel has the helper send TERM, and KILL after its grace.
func (l *link) cancel(p *pending) {
	p.killAt.Store(min(p.killAt.Load(), int64(now()+instant(task.KillGrace))))
	l.send(p, nil)
}

// ping does not wait, as a hung helper's socket may be full.
func (l *link) ping() {
	if l.pinging.Swap(true) {
		return
	}
	go func() {
		defer l.pinging.Store(false)
		l.sending.Lock()
		defer l.sending.Unlock()
		l.write(&order{Run: ping}, nil)
	}()
}

// write ends the link if it fails, and the watchdog then answers for the runs.
func (l *link) write(o *order, fds []int) {
	l.encoded.Reset()
	err := l.encoder.Encode(o)
	if err == nil && len(fds) > 0 {
		err = l.writeWithFiles(fds)
	}
	if err == nil {
		_, err = l.encoded.WriteTo(l.conn)
	}
	if err != nil {
		l.hangUp()
	}
}

func (l *link) writeWithFiles(fds []int) error {
	for {
		n, _, err := l.conn.WriteMsgUnix(l.encoded.Bytes(), syscall.UnixRights(fds...), nil)
		if err == nil {
			l.encoded.Next(n)
		}
		if !errors.Is(err, syscall.ETOOMANYREFS) { // the file limit also bounds the descriptors in transit
			return err
		}
		time.Sleep(firstLook)
	}
}

// hangUp makes the helper kill its commands, report them and exit.
func (l *link) hangUp() { _ = l.conn.CloseWrite() }

// abandon kills the helper. A fork that hangs may keep its socket open.
func (l *link) abandon() {
	_ = l.helper.Process.Kill() // fails only if it is dead
	l.conn.Close()
}

func (l *link) listen() {
	defer close(l.died)
	greeted := false
	for decoder := gob.NewDecoder(l.conn); ; {
		var reports []report
		if decoder.Decode(&reports) != nil {
			break
		}
		greeted = true
		l.heard.Store(true)
		for _, r := range reports {
			if r.Sessions == nil {
				l.finish(r)
			} else {
				l.noteSessions(r)
			}
		}
	}
	l.mu.Lock()
	l.ended = true
	l.mu.Unlock()
	l.abandon()
	waitAtMost(stuckAfter, func() {
		_ = l.helper.Wait()
		l.aborted.Store(!greeted && l.helper.ProcessState.ExitCode() != helperFailed)
	})
}

// waitAtMost is for waits on processes, which may outlive KILL.
func waitAtMost(limit time.Duration, wait func()) {
	done := make(chan struct{})
	go func() {
		wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

func (l *link) noteSessions(r report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.waiting[r.Run]; p != nil {
		p.sessions.Store(&r.Sessions)
	}
}

// finish ends a run, unless it has ended already.
func (l *link) finish(r report) {
	l.mu.Lock()
	p := l.waiting[r.Run]
	delete(l.waiting, r.Run)
	l.mu.Unlock()
	if p == nil {
		return
	}
	if why := p.killedFor.Load(); why != nil && (r.Ending == byItself || r.Ending == byHelperDeath) {
		r.Ending = *why
	}
	if sessions := p.sessions.Load(); sessions != nil {
		if _, stalled := l.stalled.LoadAndDelete((*sessions)[0]); stalled {
			r.Ending, r.Errno = byFailedStart, syscall.ETIMEDOUT
		}
	}
	p.done(r)
}
