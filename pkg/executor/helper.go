package executor

import (
	"bufio"
	"context"
	"encoding/gob"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// helperName is the helper's argv[0], by which it knows itself.
const helperName = "tickrun-helper"

// With busyGroups commands going, reports wait for each other, so that the node
// is woken once for several.
const busyGroups, reportsWait = 8, 4 * time.Millisecond

// RunHelperIfAsked must be the first call in main and TestMain. If this
// process was started as a node's helper, it serves the node and never returns.
func RunHelperIfAsked() {
	if os.Args[0] != helperName {
		return
	}
	// A service manager signals every process of the node, which then drains.
	// These are caught, not ignored, or commands would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	if err := serveNode(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", helperName, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// helper is the state of the helper process.
type helper struct {
	mu     sync.Mutex
	groups map[uint64]*group // by run

	reporting sync.Mutex
	reports   *gob.Encoder
	unsent    *bufio.Writer
}

// serveNode follows orders until the node hangs up or dies.
func serveNode() error {
	becomeHelper()
	conn, err := net.FileConn(os.Stdin)
	if err != nil {
		return err
	}
	// A fork holds its processor until the child has loaded its program; the
	// spare one keeps deadlines and reports moving meanwhile.
	forks := min(runtime.GOMAXPROCS(0), 8)
	runtime.GOMAXPROCS(forks + 1)
	spawner, err := newSpawner(forks)
	if err != nil {
		return err
	}
	h := &helper{groups: map[uint64]*group{}, unsent: bufio.NewWriter(conn)}
	h.reports = gob.NewEncoder(h.unsent)
	defer h.flush()
	inbox := &inbox{conn: conn.(*net.UnixConn), control: make([]byte, syscall.CmsgSpace(2*4))}

	nodeAlive, nodeGone := context.WithCancel(context.Background())
	var running sync.WaitGroup
	defer running.Wait()
	defer nodeGone()
	for orders := gob.NewDecoder(bufio.NewReader(inbox)); ; {
		var o order
		if orders.Decode(&o) != nil {
			return nil
		}
		if g := h.follow(&o); g != nil {
			fds := inbox.takeFiles()
			running.Go(func() { h.report(o.Run, g.run(nodeAlive, spawner, o.Start, fds)) })
		}
	}
}

// follow returns a new group if o is an order to start one.
func (h *helper) follow(o *order) *group {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case o.Start != nil:
		h.groups[o.Run] = newGroup(o.Permit)
		return h.groups[o.Run]
	case o.Cancel:
		if g := h.groups[o.Run]; g != nil {
			g.cancel()
		}
	default:
		for _, g := range h.groups {
			g.renew(o.Permit)
		}
	}
	return nil
}

// report blocks while the node is stopped, and holds up only other reports.
func (h *helper) report(run uint64, r report) {
	h.mu.Lock()
	delete(h.groups, run)
	busy := len(h.groups) >= busyGroups
	h.mu.Unlock()
	h.reporting.Lock()
	defer h.reporting.Unlock()
	r.Run = run
	first := h.unsent.Buffered() == 0
	_ = h.reports.Encode(&r) // like Flush, it fails only when the node is gone
	if !busy {
		_ = h.unsent.Flush()
	} else if first {
		time.AfterFunc(reportsWait, h.flush)
	}
}

func (h *helper) flush() {
	h.reporting.Lock()
	defer h.reporting.Unlock()
	_ = h.unsent.Flush()
}

// inbox reads the node's socket, and sets aside the descriptors that come with
// each order to start.
type inbox struct {
	conn    *net.UnixConn
	control []byte
	files   [][]int
}

func (in *inbox) Read(p []byte) (int, error) {
	n, controlSize, flags, _, err := in.conn.ReadMsgUnix(p, in.control)
	if err != nil {
		return 0, err
	}
	// Out of descriptors, the helper gets too few or none, and that run fails.
	if controlSize > 0 || flags&syscall.MSG_CTRUNC != 0 {
		var fds []int
		if messages, _ := syscall.ParseSocketControlMessage(in.control[:controlSize]); len(messages) > 0 {
			fds, _ = syscall.ParseUnixRights(&messages[0])
		}
		in.files = append(in.files, fds)
	}
	return n, nil
}

func (in *inbox) takeFiles() []int {
	fds := in.files[0]
	in.files = in.files[1:]
	return fds
}
