package command

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const (
	canSample  = true
	maxrssUnit = 1 << 10
)

// scanner finds the processes of commands. Of the machine's other processes it
// asks only the session, which is many times cheaper than a processTable.
type scanner struct {
	parents map[int]int // of the sessions' leaders, when first seen
}

// membersOf lists, by shell, what a kill would reach: its session, and the
// sessions that children have started. What cannot be read is left out.
func (s *scanner) membersOf(shells []int) map[int][]process {
	bySession := pidsBySession()
	startedBy := s.sessionsByParent(bySession)
	members := make(map[int][]process, len(shells))
	for _, shell := range shells {
		sessions := []int{shell}
		for i := 0; i < len(sessions); i++ {
			pids := bySession[sessions[i]]
			delete(bySession, sessions[i])
			for _, pid := range pids {
				p, alive, _ := readProcess(pid)
				if !alive {
					continue
				}
				members[shell] = append(members[shell], p)
				for _, session := range startedBy[pid] {
					if parentOf(session) == pid { // or it is a daemon, whose parent's id was given out again
						sessions = append(sessions, session)
					}
				}
			}
		}
	}
	return members
}

func (s *scanner) sessionsByParent(bySession map[int][]int) map[int][]int {
	parents := make(map[int]int, len(bySession))
	startedBy := map[int][]int{}
	for session := range bySession {
		parent, known := s.parents[session]
		if !known {
			parent = parentOf(session)
		}
		parents[session] = parent
		startedBy[parent] = append(startedBy[parent], session)
	}
	s.parents = parents
	return startedBy
}

func parentOf(pid int) int {
	p, _, _ := readProcess(pid)
	return p.parent
}

func pidsBySession() map[int][]int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	bySession := map[int][]int{}
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		if session, err := unix.Getsid(pid); err == nil {
			bySession[session] = append(bySession[session], pid)
		}
	}
	return bySession
}

// shareOf is a process's resident memory, with each page divided among those that share it.
func shareOf(p process) int64 {
	var memory procfs.ProcSMapsRollup
	proc, err := procfs.NewProc(p.pid)
	if err == nil {
		memory, err = proc.ProcSMapsRollup()
	}
	switch {
	case err == nil:
		return int64(memory.Pss)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ESRCH):
		return 0
	case p.forked:
		// Another user's pages are hidden even from root in a container. A fork
		// owns only those that it has touched.
		return min(p.resident, p.faults*pageSize)
	}
	return p.resident
}

// inheritedMaxrss is the most that a command's ru_maxrss can owe to the helper.
func inheritedMaxrss() int64 {
	if self, err := procfs.Self(); err == nil {
		if status, err := self.NewStatus(); err == nil && status.VmHWM > 0 {
			return int64(status.VmHWM)
		}
	}
	var usage syscall.Rusage // this also holds what the helper owes to the node
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return maxrss(&usage)
}
