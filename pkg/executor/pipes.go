package executor

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// maxBuffered is the most that an ordinary process can make a pipe hold.
const maxBuffered = 1 << 20

// pipes are a command's output and, if it has one, its input.
type pipes struct {
	output, input *os.File
	theirs        []*os.File // the other ends, in that order
	lastBytes     int        // read since stopWaiting
}

func openPipes(stdin string, owner *syscall.Credential) (*pipes, error) {
	output, theirOutput, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &pipes{output: output, theirs: []*os.File{theirOutput}}
	if stdin != "" {
		theirInput, input, err := os.Pipe()
		if err != nil {
			p.close()
			return nil, err
		}
		p.input, p.theirs = input, append(p.theirs, theirInput)
		go func() {
			_, _ = input.WriteString(stdin) // a command need not read it all
			input.Close()
		}()
	}
	if owner != nil {
		for _, end := range p.theirs {
			_ = end.Chown(int(owner.Uid), int(owner.Gid)) // lets the user open /dev/stdout on Linux
		}
	}
	return p, nil
}

// handOver lends the command's ends to send, then closes the node's copies.
func (p *pipes) handOver(send func(fds []int)) {
	fds := make([]int, len(p.theirs))
	for i, end := range p.theirs {
		fds[i] = int(end.Fd()) // also makes it blocking, as programs expect
	}
	send(fds)
	p.closeTheirs()
}

// stopWaiting makes Read end with what has been written by now: a process that
// left the group may hold the pipe open, or write to it, for ever.
func (p *pipes) stopWaiting() { _ = p.output.SetReadDeadline(time.Unix(1, 0)) }

// Read reads the command's output.
func (p *pipes) Read(buffer []byte) (int, error) {
	n, err := p.output.Read(buffer)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	raw, err := p.output.SyscallConn()
	if err != nil {
		return 0, err
	}
	err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	if err != nil || n <= 0 || p.lastBytes >= maxBuffered {
		return 0, io.EOF
	}
	p.lastBytes += n
	return n, nil
}

func (p *pipes) closeTheirs() {
	for _, end := range p.theirs {
		end.Close()
	}
	p.theirs = nil
}

func (p *pipes) close() {
	p.closeTheirs()
	p.output.Close()
	if p.input != nil {
		p.input.Close()
	}
}
