package executor

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// signalGroup's failures need no answer: the group is gone, or holds only what
// the node may not signal, and then the run lasts until that ends.
func signalGroup(id int, signal syscall.Signal) { _ = syscall.Kill(-id, signal) }

func groupIsEmpty(id int) bool { return errors.Is(syscall.Kill(-id, 0), syscall.ESRCH) }

// groupIsAllZombies finds the group that never empties, because a parent that
// left it does not reap its children.
func groupIsAllZombies(id int) bool {
	pids, err := members(unix.Getpgid, id)
	if err != nil || len(pids) == 0 || slices.ContainsFunc(pids, isAlive) {
		return false
	}
	signalGroup(id, syscall.SIGKILL) // for one that was born while we looked
	return true
}

// killSession kills what a dead helper left, and waits until it is gone. Going
// by session finds even a command that the helper had only just forked.
func killSession(id int) {
	for pause := firstLook; ; pause = min(2*pause, lastLook) {
		pids, err := members(unix.Getsid, id)
		alive := slices.ContainsFunc(pids, isAlive)
		for _, pid := range pids {
			if group, err := unix.Getpgid(pid); err == nil && group > 1 {
				signalGroup(group, syscall.SIGKILL)
			}
		}
		if err == nil && !alive && pause > firstLook { // a second look sees what forked during the first
			return
		}
		time.Sleep(pause)
	}
}

// members lists the processes of a group or a session.
func members(idOf func(pid int) (int, error), id int) ([]int, error) {
	pids, err := allProcesses()
	return slices.DeleteFunc(pids, func(pid int) bool {
		got, err := idOf(pid)
		return err != nil || got != id
	}), err
}
