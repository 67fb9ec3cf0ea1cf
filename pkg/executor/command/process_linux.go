package command

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ownBinary is the running program, even after an upgrade replaced its file.
func ownBinary() (string, error) { return "/proc/self/exe", nil }

// becomeHelper returns the kernel's list of the orphans that come to the helper,
// or nil if a sandbox withholds it. They are children of its first thread.
func becomeHelper() *os.File {
	_ = os.WriteFile("/proc/self/comm", []byte(helperName), 0) // or top would call it "exe"
	if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil {
		return nil
	}
	children, _ := os.Open(fmt.Sprintf("/proc/self/task/%d/children", os.Getpid()))
	return children
}

// helperAttributes puts the helper out of reach of Ctrl-C and Ctrl-Z, and wakes
// it if it is stopped when the node dies.
func helperAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGCONT}
}

// commandAttributes has the shell die with the helper, in case the node is
// killed too. The signal follows the forking thread, but no goroutine of the
// helper ends while locked to a thread, so its threads last as long as it does.
func commandAttributes(user *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Credential: user, Pdeathsig: syscall.SIGKILL}
}

func livingProcesses() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var living []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		p, alive, err := readProcess(pid)
		if err != nil {
			return nil, err
		}
		if alive {
			living = append(living, p)
		}
	}
	return living, nil
}

// readProcess takes a process that it may not see for one that is gone.
func readProcess(pid int) (p process, alive bool, err error) {
	// The fields after the name, and a flag, as proc_pid_stat(5) has them.
	const state, parent, group, session, flags, threads = 0, 1, 2, 3, 6, 17
	const minorFaults, majorFaults, firstTime, lastTime, resident = 7, 9, 11, 14, 21
	const forkedWithoutExec = 0x40
	const clockTick = 10 * time.Millisecond // USER_HZ is 100 wherever Go runs

	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) || errors.Is(err, fs.ErrPermission) {
		return p, false, nil
	} else if err != nil {
		return p, false, err
	}
	nameStart, nameEnd := bytes.IndexByte(stat, '(')+1, bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[nameEnd+1:]))
	if nameEnd < nameStart || len(fields) <= resident {
		return p, false, nil
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(fields[field])
		return n
	}
	p = process{
		pid: pid, parent: number(parent), group: number(group), session: number(session),
		name:     string(stat[nameStart:nameEnd]),
		sleeping: fields[state] == "S" || fields[state] == "D",
		forked:   number(flags)&forkedWithoutExec != 0,
		resident: int64(number(resident)) * pageSize,
		faults:   int64(number(minorFaults)) + int64(number(majorFaults)),
	}
	for field := firstTime; field <= lastTime; field++ {
		p.cpu += time.Duration(number(field)) * clockTick
	}
	// A process whose first thread has ended shows as a zombie while others work.
	return p, fields[state] != "Z" && fields[state] != "X" || number(threads) > 1, nil
}

// environmentOf is what a process was started with, if the node may read that.
func environmentOf(pid int) []string {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return strings.Split(string(environ), "\x00")
}
