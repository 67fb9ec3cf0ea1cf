package executor

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownBinary() (string, error) { return os.Executable() }

// becomeHelper has nothing to do: launchd reaps orphans.
func becomeHelper() {}

func groupAttributes(user *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Credential: user}
}

func allProcesses() ([]int, error) {
	processes, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var pids []int
	for i := range processes {
		if pid := int(processes[i].Proc.P_pid); pid != 0 { // to system calls, 0 means the caller
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// isAlive reports false for a process that is gone or a zombie.
func isAlive(pid int) bool {
	const zombie = 5 // SZOMB in sys/proc.h
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && process.Proc.P_stat != zombie
}
