package nodes

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
)

// logPipe carries a node's log to its file, as a log collector would.
type logPipe struct {
	in      *os.File
	reading sync.Mutex // held through a stall
}

func pipeInto(t testing.TB, log *os.File) *logPipe {
	t.Helper()
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close() })
	p := &logPipe{in: in}
	go p.copyLines(log, out)
	return p
}

func (p *logPipe) copyLines(log, out *os.File) {
	defer log.Close()
	defer out.Close()
	for lines := bufio.NewReader(out); ; {
		line, err := lines.ReadSlice('\n')
		p.reading.Lock()
		if len(line) > 1 { // an empty line is StallLog's filler
			_, _ = log.Write(line) // a test that needs the line will miss it
		}
		p.reading.Unlock()
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

// StallLog stops reading the node's log and fills the pipe, so that the node's
// writes block until resume. It needs Options.PipeLog.
func (n *Node) StallLog() (resume func()) {
	n.pipe.reading.Lock()
	var resumed atomic.Bool
	go func() {
		filler := bytes.Repeat([]byte{'\n'}, 4096)
		for err := error(nil); err == nil && !resumed.Load(); {
			_, err = n.pipe.in.Write(filler)
		}
	}()
	resume = sync.OnceFunc(func() {
		resumed.Store(true)
		n.pipe.reading.Unlock()
	})
	n.t.Cleanup(resume)
	return resume
}
