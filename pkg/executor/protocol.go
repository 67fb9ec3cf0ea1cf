package executor

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The node and its helper exchange gob values over a Unix socket: one order
// and one report for a command, whose pipes travel with the order. Output goes
// straight to the node.

// instant is a reading of the system's monotonic clock. Unlike a duration, it
// means the same however long it waited to be sent or read.
type instant time.Duration

func now() instant {
	var reading unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &reading) // fails only for an unknown clock
	return instant(reading.Nano())
}

// instantOf errs on the early side if the process is stopped halfway.
func instantOf(t time.Time) instant {
	const century = 100 * 365 * 24 * time.Hour // keeps the sum from overflowing
	return now() + instant(min(time.Until(t), century))
}

func (i instant) remaining() time.Duration { return time.Duration(i - now()) }

// terms says until when the commands of a Permit may live.
type terms struct {
	ID    uint64
	Until instant
}

// order starts a run, cancels it, or else brings a Permit up to date.
type order struct {
	Run    uint64
	Start  *launch
	Cancel bool
	Permit terms
}

// launch is a command that is ready to start.
type launch struct {
	Shell    string
	Command  string
	Program  string // if set, what the shell would run for Command's words
	Dir      string
	Env      map[string]string // on top of the helper's own
	User     *syscall.Credential
	HasStdin bool
	Deadline instant
}

// ending is why a command ended.
type ending int

const (
	byItself ending = iota
	byFailedStart
	byTimeout
	byCancel
	byPermit
	byShutdown
	byHelperDeath
)

// report says that a run's whole process group is gone.
type report struct {
	Run      uint64
	Ending   ending
	ExitCode int
	Errno    syscall.Errno // of a failed start
}
