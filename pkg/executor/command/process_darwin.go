package command

import (
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownBinary() (string, error) { return os.Executable() }

// becomeHelper has no list of orphans to return: they go to launchd.
func becomeHelper() *os.File { return nil }

// helperAttributes puts the helper out of reach of Ctrl-C and Ctrl-Z.
func helperAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func commandAttributes(user *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Credential: user}
}

func livingProcesses() ([]process, error) {
	const zombie = 5 // SZOMB in sys/proc.h
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var living []process
	for i := range all {
		info := &all[i]
		pid := int(info.Proc.P_pid)
		if pid == 0 || info.Proc.P_stat == zombie { // to system calls, 0 means the caller
			continue
		}
		session, err := unix.Getsid(pid)
		if err != nil {
			continue
		}
		living = append(living, process{
			pid: pid, parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), session: session,
			name: unix.ByteSliceToString(info.Proc.P_comm[:]),
		})
	}
	return living, err
}

// environmentOf is what a process was started with, after its arguments.
func environmentOf(pid int) []string {
	arguments, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(arguments), "\x00")
}
