package executor

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tickrun/tickrun/pkg/task"
)

// isShortage reports whether err says that files or processes have run out.
func isShortage(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok { // it keeps only the text of its cause
		return strings.Contains(lookup.Err, syscall.EMFILE.Error())
	}
	return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// outwaitShortage repeats attempt, which returns an error if it started nothing,
// for as long as a shortage is the reason.
func outwaitShortage(ctx context.Context, attempt func() (task.Result, error)) task.Result {
	var shortage error
	for pause := firstLook; ; pause = min(2*pause, lastLook) {
		result, err := attempt()
		switch {
		case err == nil:
			return result
		case isShortage(err):
			shortage = err
		case ctx.Err() == nil:
			return failed(err)
		}
		select {
		case <-ctx.Done():
			return stoppedBeforeStart(ctx, cmp.Or(shortage, err))
		case <-time.After(pause):
		}
	}
}

// maxIdleConnections leaves most of the file limit to the runs in progress.
func maxIdleConnections() int {
	files := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // fails only for an unknown resource
	return int(max(1, min(files.Cur/8, 16384)))
}

// processLimit is how many processes and threads the user may have.
func processLimit() int {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &limit) // fails only for an unknown resource
	return int(min(limit.Cur, math.MaxInt32))
}

// processors is how many to make threads for, which must leave room for commands.
func processors() int { return max(1, min(runtime.GOMAXPROCS(0), 8, processLimit()/32)) }

// reserveThreads makes threads while that is still possible. Go keeps idle ones
// for good, and aborts if it needs one when a command has used up the process limit.
func reserveThreads(count int) {
	var locked, done sync.WaitGroup
	locked.Add(count)
	for range count {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}

// lowerProcessLimit keeps the last of the user's processes from the helper and
// its commands. Threads count as processes, and the node cannot bound its own.
func lowerProcessLimit() {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return
	}
	limit.Cur -= min(limit.Cur/8, 64)
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &limit) // a sandbox may refuse
}
