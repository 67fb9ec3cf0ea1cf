// Package host names a process so that another on the same machine can tell
// when it has exited.
package host

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// scope is shared by exactly those processes that know each other by the same
// ids. It is empty where the system does not say.
var scope = sync.OnceValue(readScope)

// Self names this process.
func Self() string { return scope() + "/" + strconv.Itoa(os.Getpid()) }

// Exited reports whether the named process is certainly gone. It is false for
// one of another machine, container or boot, of which nothing can be known.
func Exited(process string) bool {
	id, ours := strings.CutPrefix(process, scope()+"/")
	pid, err := strconv.Atoi(id)
	if scope() == "" || !ours || err != nil || pid <= 0 {
		return false
	}
	return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}
