package command

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
)

// No event tells that a session's last process has gone, so one looks, ever less often.
const firstLook, lastLook = time.Millisecond, 250 * time.Millisecond

// process is a living process.
type process struct {
	pid, parent, group, session int

	name     string
	sleeping bool
	forked   bool // it has loaded no program of its own

	resident int64 // bytes, shared ones too
	faults   int64
	cpu      time.Duration // with that of the children that it has waited for
}

// processTable is one look at every process. That takes milliseconds, so runs
// share one, and a command that leaves nothing behind needs none.
type processTable struct {
	bySession, byParent map[int][]process
}

func readProcessTable() (*processTable, error) {
	all, err := livingProcesses()
	if err != nil {
		return nil, err
	}
	t := &processTable{bySession: map[int][]process{}, byParent: map[int][]process{}}
	for _, p := range all {
		t.bySession[p.session] = append(t.bySession[p.session], p)
		t.byParent[p.parent] = append(t.byParent[p.parent], p)
	}
	return t, nil
}

// members lists the processes of sessions.
func (t *processTable) members(sessions []int) (members []process) {
	for _, session := range sessions {
		members = append(members, t.bySession[session]...)
	}
	return members
}

// follow adds the sessions that the members' children have started, as under
// su and sudo. A daemon is not among them, since its parent has exited. It drops
// the sessions that are over, whose ids may be given out again.
func (t *processTable) follow(sessions []int) []int {
	found := slices.Clone(sessions)
	for i := 0; i < len(found); i++ {
		for _, member := range t.bySession[found[i]] {
			for _, child := range t.byParent[member.pid] {
				if child.session > 1 && !slices.Contains(found, child.session) {
					found = append(found, child.session)
				}
			}
		}
	}
	living := slices.DeleteFunc(found, func(session int) bool { return len(t.bySession[session]) == 0 })
	if len(living) == 0 {
		return sessions // a process may be hidden, or born during the look
	}
	return living
}

// signalSessions goes by process group, which also reaches a child that is being
// forked. Without a table it reaches each session's first group alone. What it
// may not signal keeps the run going, and whyAlive says so.
func signalSessions(t *processTable, sessions []int, signals ...syscall.Signal) {
	groups := slices.Clone(sessions)
	if t != nil {
		for _, member := range t.members(sessions) {
			groups = append(groups, member.group)
		}
	}
	slices.Sort(groups)
	groups = slices.DeleteFunc(slices.Compact(groups), func(group int) bool { return group <= 1 })
	for _, signal := range signals {
		for _, group := range groups {
			_ = syscall.Kill(-group, signal)
		}
	}
}

func groupIsEmpty(id int) bool { return errors.Is(syscall.Kill(-id, 0), syscall.ESRCH) }

// whyAlive explains processes that have outlived KILL.
func whyAlive(survivors []process) string {
	p := survivors[0]
	why := "does not die of KILL, as on a hung mount or disk"
	if errors.Is(syscall.Kill(p.pid, 0), syscall.EPERM) {
		why = "belongs to another user and cannot be signalled, as under sudo"
	}
	if len(survivors) > 1 {
		why += fmt.Sprintf("; %d processes are left in all", len(survivors))
	}
	return executor.OneShortLine(fmt.Sprintf("process %d (%s) %s", p.pid, p.name, why))
}

// reapChildren collects the children of this process that have exited, adopted ones too.
func reapChildren(reaped func(pid int, status syscall.WaitStatus, usage *syscall.Rusage)) {
	var usage syscall.Rusage
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, &usage)
		if pid <= 0 {
			return
		}
		reaped(pid, status, &usage)
	}
}

// ReapIfInit does the duty of process 1, to which a container's orphans fall, and
// a dead helper's. It reaps every child, so it is only for a program that waits for none.
func ReapIfInit() {
	if os.Getpid() != 1 {
		return
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			reapChildren(func(int, syscall.WaitStatus, *syscall.Rusage) {})
		}
	}()
}

// unlessReaped drops the error of a wait for a child that ReapIfInit took first.
func unlessReaped(err error) error {
	if errors.Is(err, syscall.ECHILD) {
		return nil
	}
	return err
}
