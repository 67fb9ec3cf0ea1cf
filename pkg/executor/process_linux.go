package executor

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownBinary is the running program, even after an upgrade replaced its file.
func ownBinary() (string, error) { return "/proc/self/exe", nil }

// becomeHelper does its best: a sandbox may refuse either step.
func becomeHelper() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)    // orphans come here, to be reaped
	_ = os.WriteFile("/proc/self/comm", []byte(helperName), 0) // or top would call it "exe"
}

// groupAttributes has the leader die with the helper, in case the node is
// killed too. The signal follows the forking thread, but the helper locks no
// goroutine to a thread, so its threads last as long as it does.
func groupAttributes(user *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Credential: user, Pdeathsig: syscall.SIGKILL}
}

func allProcesses() ([]int, error) {
	entries, err := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// isAlive reports false for a process that is gone or a zombie.
func isAlive(pid int) bool {
	status, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ESRCH)
	}
	// A process whose first thread has ended shows as a zombie while others work.
	return !bytes.Contains(status, []byte("\nState:\tZ")) || !bytes.Contains(status, []byte("\nThreads:\t1\n"))
}
