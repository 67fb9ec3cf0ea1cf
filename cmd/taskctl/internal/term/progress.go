package term

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rivo/uniseg"
)

// progressEvery is also how long work goes on before its line appears.
const progressEvery = 400 * time.Millisecond

// Progress is a line on a terminal that shows that long work is going on.
// Write nothing else to the terminal until it is stopped.
type Progress struct {
	label   atomic.Pointer[string]
	stop    func()
	drawing sync.WaitGroup
}

// Progress starts a progress line. A pipe gets nothing.
func (s *Stream) Progress(label string) *Progress {
	stopped := make(chan struct{})
	p := &Progress{stop: sync.OnceFunc(func() { close(stopped) })}
	p.Set(label)
	if s.tty {
		p.drawing.Go(func() { p.draw(s, stopped) })
	}
	return p
}

// Set changes what the line says.
func (p *Progress) Set(label string) { p.label.Store(&label) }

// Stop wipes the line. It may be called again.
func (p *Progress) Stop() {
	p.stop()
	p.drawing.Wait()
}

func (p *Progress) draw(s *Stream, stopped <-chan struct{}) {
	began, wipe := time.Now(), ""
	for ticks := time.Tick(progressEvery); ; {
		select {
		case <-stopped:
			s.write(wipe)
			return
		case <-ticks:
		}
		line := fmt.Sprintf("%s… %s", escape(*p.label.Load()), time.Since(began).Truncate(time.Second))
		if s.width > 0 {
			line = cut(line, s.width-1) // a line that wraps cannot be wiped
		}
		s.write(wipe + s.paint(Dim, line))
		wipe = "\r" + strings.Repeat(" ", uniseg.StringWidth(line)) + "\r"
	}
}
