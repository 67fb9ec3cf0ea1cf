package command

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// helperName is the helper's argv[0], by which it knows itself.
const helperName = "tickrun-helper"

// helperFailed is the exit code of a helper that has said why it cannot work.
const helperFailed = 1

// With busyCommands going, reports wait for each other, so that the node is
// woken once for several.
const busyCommands, reportsWait = 8, 4 * time.Millisecond

// The helper's first thread starts no command, so its children are the orphans
// alone. Only during init is the main goroutine sure to be on that thread.
func init() {
	if os.Args[0] == helperName {
		runtime.LockOSThread()
	}
}

var hooked atomic.Bool

// CanStartHelper reports whether the program has called RunHelperIfAsked.
// Otherwise the helper would be a second copy of the whole program.
func CanStartHelper() bool { return hooked.Load() }

// RunHelperIfAsked must be the first call in main and TestMain. If this
// process was started as a node's helper, it serves the node and never returns.
func RunHelperIfAsked() {
	if os.Args[0] != helperName {
		hooked.Store(true)
		return
	}
	// A service manager signals every process of the node, which then drains.
	// These are caught, not ignored, or commands would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	served := make(chan error)
	go func() { served <- serveNode() }()
	if err := <-served; err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", helperName, err)
		os.Exit(helperFailed)
	}
	os.Exit(0)
}

// serveNode follows orders until the node hangs up or dies.
func serveNode() error {
	orphanList := becomeHelper()
	conn, err := net.FileConn(os.Stdin)
	if err != nil {
		return err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	// A fork holds its processor until the child has loaded its program; the
	// spare one keeps deadlines and reports moving meanwhile.
	spawners := processors()
	runtime.GOMAXPROCS(spawners + 1)
	// A thread for each processor, and for each goroutine that may be in a system
	// call: the spawners and weighers, the scanner, supervisor, inbox and outbox,
	// and the runtime's own three.
	reserveThreads(spawners + 1 + spawners + weighers + 4 + 3)
	lowerProcessLimit()

	s := &supervisor{
		reports: newOutbox(conn), orphans: orphans{list: orphanList, known: map[int]orphan{}}, sampler: newSampler(),
		byRun: map[uint64]*command{}, byShell: map[int]*command{}, reapedEarly: map[int]exit{},
		forks: make(chan fork, spawners), timer: time.NewTimer(time.Hour), wakeAt: never, exitAt: never,
	}
	defer s.reports.close()
	forked := make(chan fork, spawners)
	for range spawners {
		go spawn(s.forks, forked, null)
	}
	orders := make(chan delivery, 64)
	in := &inbox{conn: conn.(*net.UnixConn), control: make([]byte, syscall.CmsgSpace(2*4))}
	go in.deliver(orders)
	s.run(orders, forked)
	return nil
}

// outbox holds reports for the node, which may be stopped and read none.
type outbox struct {
	wake chan struct{}
	done chan struct{}

	mu     sync.Mutex
	unsent []report
	busy   bool
}

func newOutbox(conn net.Conn) *outbox {
	out := &outbox{wake: make(chan struct{}, 1), done: make(chan struct{})}
	encoder := gob.NewEncoder(conn)
	// This comes before any fork, so a helper that died without a word started nothing.
	_ = encoder.Encode([]report{{Run: ping}})
	go out.send(encoder)
	return out
}

func (out *outbox) add(r report, busy bool) {
	out.mu.Lock()
	out.unsent, out.busy = append(out.unsent, r), busy
	out.mu.Unlock()
	nudge(out.wake)
}

func (out *outbox) send(encoder *gob.Encoder) {
	defer close(out.done)
	for range out.wake {
		out.mu.Lock()
		reports, busy := out.unsent, out.busy
		out.unsent = nil
		out.mu.Unlock()
		if len(reports) > 0 {
			_ = encoder.Encode(reports) // it fails only when the node is gone
		}
		if busy {
			time.Sleep(reportsWait)
		}
	}
}

func (out *outbox) close() {
	close(out.wake)
	<-out.done
}

// nudge wakes the reader of a channel that has room for one.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// delivery is an order and the descriptors that came with it.
type delivery struct {
	order
	fds []int
}

// inbox reads the node's socket, and sets aside the descriptors that come with
// each order to start.
type inbox struct {
	conn    *net.UnixConn
	control []byte
	files   [][]int
}

func (in *inbox) deliver(to chan<- delivery) {
	defer close(to)
	for decoder := gob.NewDecoder(bufio.NewReader(in)); ; {
		var d delivery
		if decoder.Decode(&d.order) != nil {
			return
		}
		if d.Start != nil {
			d.fds, in.files = in.files[0], in.files[1:]
		}
		to <- d
	}
}

func (in *inbox) Read(p []byte) (int, error) {
	n, controlSize, flags, _, err := in.conn.ReadMsgUnix(p, in.control)
	if err != nil {
		return 0, err
	}
	// Out of descriptors, the helper gets too few or none, and the node tries again.
	if controlSize > 0 || flags&syscall.MSG_CTRUNC != 0 {
		var fds []int
		if messages, _ := syscall.ParseSocketControlMessage(in.control[:controlSize]); len(messages) > 0 {
			fds, _ = syscall.ParseUnixRights(&messages[0])
		}
		in.files = append(in.files, fds)
	}
	return n, nil
}
