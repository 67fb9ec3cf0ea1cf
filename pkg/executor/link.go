package executor

import (
	"bytes"
	"encoding/gob"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// link is the node's end of one helper process.
type link struct {
	conn   *net.UnixConn
	helper *exec.Cmd
	gone   chan struct{} // closed once the helper and its commands are

	sending sync.Mutex
	encoded bytes.Buffer
	encoder *gob.Encoder

	mu      sync.Mutex
	lastRun uint64
	waiting map[uint64]func(report) // nil once the helper has died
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
	l := &link{conn: conn.(*net.UnixConn), gone: make(chan struct{}), waiting: map[uint64]func(report){}}
	l.encoder = gob.NewEncoder(&l.encoded)
	l.helper = &exec.Cmd{
		Path: self, Args: []string{helperName}, Env: environ, Stdin: theirs, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of reach of Ctrl-C and Ctrl-Z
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

// expect numbers a run, and has done called exactly once, when it is over. It
// reports false if the helper has died.
func (l *link) expect(done func(report)) (run uint64, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == nil {
		return 0, false
	}
	l.lastRun++
	l.waiting[l.lastRun] = done
	return l.lastRun, true
}

// send reads p's terms in its turn, so that the helper never gets older terms
// after newer ones. If it fails, the link ends, and listen answers for the runs.
func (l *link) send(o order, p *Permit, fds ...int) {
	l.sending.Lock()
	defer l.sending.Unlock()
	o.Permit = p.terms()
	if err := l.write(&o, fds); err != nil {
		l.hangUp()
	}
}

func (l *link) write(o *order, fds []int) error {
	l.encoded.Reset()
	if err := l.encoder.Encode(o); err != nil {
		return err
	}
	if len(fds) > 0 {
		n, _, err := l.conn.WriteMsgUnix(l.encoded.Bytes(), syscall.UnixRights(fds...), nil)
		if err != nil {
			return err
		}
		l.encoded.Next(n)
	}
	_, err := l.encoded.WriteTo(l.conn)
	return err
}

// hangUp makes the helper kill its commands, report them and exit.
func (l *link) hangUp() { _ = l.conn.CloseWrite() }

func (l *link) listen() {
	defer close(l.gone)
	for decoder := gob.NewDecoder(l.conn); ; {
		var r report
		if decoder.Decode(&r) != nil {
			break
		}
		l.mu.Lock()
		done := l.waiting[r.Run]
		delete(l.waiting, r.Run)
		l.mu.Unlock()
		done(r)
	}
	l.conn.Close()
	l.mu.Lock()
	abandoned := l.waiting
	l.waiting = nil
	l.mu.Unlock()
	if len(abandoned) > 0 {
		killSession(l.helper.Process.Pid)
	}
	_ = l.helper.Wait() // not sooner: until now, no other process could take its id
	for _, done := range abandoned {
		done(report{Ending: byHelperDeath})
	}
}
