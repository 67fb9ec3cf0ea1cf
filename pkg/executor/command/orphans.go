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
	list  *os.File       // nil if the system has none
	known map[int]orphan // until it is reaped
}

type orphan struct {
	firstSeen instant
	session   int // at that time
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
		if _, known := o.known[pid]; !known {
			session, _ := unix.Getsid(pid) // -1 is nobody's
			o.known[pid] = orphan{firstSeen: now(), session: session}
		}
	}
	return true
}

// sessionsSince lists the sessions of the orphans that came after start. An
// earlier one cannot descend from a command that started then.
func (o *orphans) sessionsSince(start instant) (sessions []int) {
	for pid, orphan := range o.known {
		if orphan.firstSeen >= start {
			session, _ := unix.Getsid(pid) // -1 is nobody's, and so in doubt
			sessions = append(sessions, session)
		}
	}
	return sessions
}
