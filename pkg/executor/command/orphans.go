package command

import (
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// orphans are the processes that the helper has adopted. Once a command's shell
// has exited, whatever is left of it is an orphan or descends from one. So their
// list, which is usually empty, mostly spares a look at every process.
type orphans struct {
	list      *os.File        // nil if the system has none
	firstSeen map[int]instant // until it is reaped
}

// read must not run beside the reaping, during which the kernel may skip entries.
func (o *orphans) read() (ok bool) {
	if o.list == nil {
		return false
	}
	text, err := io.ReadAll(io.NewSectionReader(o.list, 0, math.MaxInt64))
	if err != nil {
		return false
	}
	for field := range strings.FieldsSeq(string(text)) {
		pid, _ := strconv.Atoi(field)
		if _, known := o.firstSeen[pid]; !known {
			o.firstSeen[pid] = now()
		}
	}
	return true
}

// sessionsSince lists the sessions of the orphans that came after start. An
// earlier one cannot descend from a command that started then.
func (o *orphans) sessionsSince(start instant) (sessions []int) {
	for pid, seen := range o.firstSeen {
		if seen >= start {
			session, _ := unix.Getsid(pid) // -1 is nobody's, and so in doubt
			sessions = append(sessions, session)
		}
	}
	return sessions
}
