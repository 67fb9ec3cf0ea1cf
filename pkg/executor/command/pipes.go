package command

import (
	"context"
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
	outputFD  int
	output    *os.File // the same, once the command has lasted long enough to be followed
	input     *os.File
	theirs    []int // the other ends, in that order
	lastBytes int   // read since the command ended

	discarding bool // a goroutine has taken over the output, and closes it
}

// pipe opens a pipe of which only the node's end does not block.
func pipe(ourEnd int) (ours, theirs int, err error) {
	syscall.ForkLock.RLock() // macOS cannot make a pipe that is born close-on-exec
	defer syscall.ForkLock.RUnlock()
	var fds [2]int
	if err := syscall.Pipe(fds[:]); err != nil {
		return 0, 0, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	_ = syscall.SetNonblock(fds[ourEnd], true) // fails only for a bad descriptor
	return fds[ourEnd], fds[1-ourEnd], nil
}

func openPipes(stdin string, owner *syscall.Credential) (*pipes, error) {
	const reading, writing = 0, 1
	output, theirOutput, err := pipe(reading)
	if err != nil {
		return nil, err
	}
	p := &pipes{outputFD: output, theirs: []int{theirOutput}}
	if stdin != "" {
		input, theirInput, err := pipe(writing)
		if err != nil {
			p.close()
			return nil, err
		}
		p.input, p.theirs = os.NewFile(uintptr(input), "stdin"), append(p.theirs, theirInput)
		go func() {
			_, _ = p.input.WriteString(stdin) // a command need not read it all
			p.input.Close()
		}()
	}
	if owner != nil {
		for _, end := range p.theirs {
			_ = syscall.Fchown(end, int(owner.Uid), int(owner.Gid)) // lets the user open /dev/stdout on Linux
		}
	}
	return p, nil
}

// follow makes Read wait for output until over is done. Read then ends with what
// has been written: a process that left the session may hold the pipe open for ever.
func (p *pipes) follow(over context.Context) {
	p.output = os.NewFile(uintptr(p.outputFD), "output")
	context.AfterFunc(over, func() { _ = p.output.SetReadDeadline(time.Unix(1, 0)) })
}

// Read reads the command's output.
func (p *pipes) Read(buffer []byte) (int, error) {
	if p.output != nil {
		if n, err := p.output.Read(buffer); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	n, _ := syscall.Read(p.outputFD, buffer)
	if n <= 0 || p.lastBytes >= maxBuffered {
		return 0, io.EOF
	}
	p.lastBytes += n
	return n, nil
}

func (p *pipes) closeTheirs() {
	closeAll(p.theirs)
	p.theirs = nil
}

func (p *pipes) close() {
	p.closeTheirs()
	switch {
	case p.discarding:
	case p.output != nil:
		p.output.Close()
	default:
		syscall.Close(p.outputFD)
	}
	if p.input != nil {
		p.input.Close()
	}
}
