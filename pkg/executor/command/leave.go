package command

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// discardScript leaves a process that reads descriptor 3 until its last writer has gone.
const discardScript = `{ command -v cat && exec cat; while read -r line; do :; done; } <&3 &`

// discardRest sees to the output of the processes that a run has let go. Without
// a reader they would die of SIGPIPE, and they may outlive the node and its helper.
func (p *pipes) discardRest() {
	if n, err := syscall.Read(p.outputFD, make([]byte, 1)); n == 0 && err == nil {
		return // nobody holds the other end
	}
	if p.output == nil {
		p.output = os.NewFile(uintptr(p.outputFD), "output")
	}
	reader := &exec.Cmd{
		Path: defaultShell, Args: []string{defaultShell, "-c", discardScript},
		Dir: "/", Env: []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")},
		ExtraFiles: []*os.File{p.output}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	_ = syscall.SetNonblock(p.outputFD, false) // fails only for a bad descriptor
	if unlessReaped(reader.Run()) == nil {
		return
	}
	// At the process limit the node reads it, for as long as the node lives.
	_ = syscall.SetNonblock(p.outputFD, true)
	p.discarding = true
	go func() {
		defer p.output.Close()
		_ = p.output.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, p.output)
	}()
}
