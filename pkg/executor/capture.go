package executor

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/task"
)

// Capture keeps both ends of a run's output. The zero value is ready, and its
// methods are safe to call during the run.
type Capture struct {
	// Meter, if set before the run, counts the bytes of several captures.
	Meter *atomic.Int64

	mu     sync.Mutex
	kept   []byte // once full, its second half is a ring
	oldest int    // where the ring starts
	size   int64
	closed bool
}

// Write never fails.
func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return len(p), nil
	}
	c.size += int64(len(p))
	if c.Meter != nil {
		c.Meter.Add(int64(len(p)))
	}
	room := min(len(p), 2*task.OutputEdge-len(c.kept))
	if len(c.kept)+room > task.OutputEdge/2 {
		c.kept = slices.Grow(c.kept, 2*task.OutputEdge-len(c.kept)) // once, and with nothing to spare
	}
	c.kept = append(c.kept, p[:room]...)
	for rest := p[room:]; len(rest) > 0; {
		n := copy(c.kept[task.OutputEdge+c.oldest:], rest)
		c.oldest = (c.oldest + n) % task.OutputEdge
		rest = rest[n:]
	}
	return len(p), nil
}

// Size counts the bytes written so far.
func (c *Capture) Size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size
}

// Snapshot returns a copy of the output so far.
func (c *Capture) Snapshot() task.Output {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.straighten()
	return task.Output{Kept: slices.Clone(c.kept), Size: c.size}
}

// finish returns the output without a copy, and so ignores whatever comes later.
func (c *Capture) finish() task.Output {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.straighten()
	c.closed = true
	return task.Output{Kept: c.kept, Size: c.size}
}

// straighten rotates the ring in place, until its oldest byte comes first.
func (c *Capture) straighten() {
	if c.oldest == 0 {
		return
	}
	ring := c.kept[task.OutputEdge:]
	slices.Reverse(ring[:c.oldest])
	slices.Reverse(ring[c.oldest:])
	slices.Reverse(ring)
	c.oldest = 0
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// Record copies from r to its end, with secrets masked.
func (c *Capture) Record(r io.Reader, secrets *secret.Resolver) error {
	var to io.Writer = c
	if secrets.HidesAnything() {
		masking := secrets.Writer(c)
		defer masking.Close()
		to = masking
	}
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(to, r, buffer[:])
	return err
}
