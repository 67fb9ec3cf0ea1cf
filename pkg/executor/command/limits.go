package command

import (
	"math"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// spareThreads is for the system calls that a node has under way.
const spareThreads = 10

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
