package executor

import (
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
)

// spawner starts and reaps the helper's children.
type spawner struct {
	environ []string
	null    *os.File
	turns   chan struct{}

	mu       sync.Mutex
	children map[int]*child
	// A child may be reaped before its fork has returned its id, so each fork
	// under way is told of the unknown processes that were reaped meanwhile.
	forking map[*child]map[int]syscall.WaitStatus
}

// child is the leader of a command's process group.
type child struct {
	pid    int
	exited chan syscall.WaitStatus
}

func newSpawner(forks int) (*spawner, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	s := &spawner{
		environ: os.Environ(), null: null, turns: make(chan struct{}, forks),
		children: map[int]*child{}, forking: map[*child]map[int]syscall.WaitStatus{},
	}
	reapChildren(s.reaped)
	return s, nil
}

// spawn starts l on the pipes fds, and closes them. It returns no child if,
// when its turn has come, the command is no longer wanted.
func (s *spawner) spawn(l *launch, fds []int, wanted func() bool) (*child, error) {
	defer func() {
		for _, fd := range fds {
			syscall.Close(fd)
		}
	}()
	if len(fds) == 0 || l.HasStdin && len(fds) == 1 {
		return nil, syscall.EMFILE
	}
	s.turns <- struct{}{}
	defer func() { <-s.turns }()

	attr := &syscall.ProcAttr{
		Dir: l.Dir, Env: s.environment(l.Env), Sys: groupAttributes(l.User),
		Files: []uintptr{s.null.Fd(), uintptr(fds[0]), uintptr(fds[0])},
	}
	if l.HasStdin {
		attr.Files[0] = uintptr(fds[1])
	}
	if !wanted() {
		return nil, nil
	}
	if l.Program != "" {
		// If this fails nothing has run, and the shell copes or complains.
		if c, err := s.fork(l.Program, strings.Fields(l.Command), attr); err == nil {
			return c, nil
		}
	}
	return s.fork(l.Shell, []string{l.Shell, "-c", l.Command}, attr)
}

func (s *spawner) environment(own map[string]string) []string {
	environ := make([]string, 0, len(s.environ)+len(own))
	for _, entry := range s.environ {
		name, _, _ := strings.Cut(entry, "=")
		if _, replaced := own[name]; !replaced {
			environ = append(environ, entry)
		}
	}
	for name, value := range own {
		environ = append(environ, name+"="+value)
	}
	return environ
}

func (s *spawner) fork(program string, args []string, attr *syscall.ProcAttr) (*child, error) {
	c := &child{exited: make(chan syscall.WaitStatus, 1)}
	meanwhile := map[int]syscall.WaitStatus{}
	s.mu.Lock()
	s.forking[c] = meanwhile
	s.mu.Unlock()

	pid, err := syscall.ForkExec(program, args, attr)

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.forking, c)
	if err != nil {
		return nil, err
	}
	c.pid = pid
	if status, reaped := meanwhile[pid]; reaped {
		c.exited <- status
	} else {
		s.children[pid] = c
	}
	return c, nil
}

func (s *spawner) reaped(pid int, status syscall.WaitStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.children[pid]; c != nil {
		delete(s.children, pid)
		c.exited <- status
		return
	}
	for _, meanwhile := range s.forking {
		meanwhile[pid] = status
	}
}

// reapChildren collects every child of this process, adopted ones too, until stop.
func reapChildren(reaped func(pid int, status syscall.WaitStatus)) (stop func()) {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			for {
				var status syscall.WaitStatus
				pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
				if pid <= 0 {
					break
				}
				reaped(pid, status)
			}
		}
	}()
	return sync.OnceFunc(func() {
		signal.Stop(exits)
		close(exits)
	})
}
