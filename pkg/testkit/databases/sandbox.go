package databases

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// guardScript outlives the test binary, however that ends. Its input names the
// process group that is running, or none with an empty line. When the input
// closes, it ends that group and removes the folder.
const guardScript = `
while read -r line; do group=$line; done
if [ -n "$group" ]; then kill -"$1" "-$group"; sleep 2; fi
rm -rf "$2"`

// nobody is whom root runs servers as, since they refuse to be root.
const nobody = 65534

// sandbox is a scratch folder in which one unprivileged program runs at a time.
type sandbox struct {
	dir     string
	crash   syscall.Signal // ends the program and its children, with no time to save anything
	guard   *exec.Cmd
	toGuard io.WriteCloser

	program *exec.Cmd
	exited  chan struct{}
	frozen  *os.Process // a child of the program that was stopped, and would hold up its end
}

func newSandbox(crash syscall.Signal) (*sandbox, error) {
	dir, err := os.MkdirTemp("", "tickrun-db-")
	if err != nil {
		return nil, err
	}
	s := &sandbox{dir: dir, crash: crash}
	s.guard = exec.Command("/bin/sh", "-c", guardScript, "guard", strconv.Itoa(int(crash)), dir)
	s.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of Ctrl-C's reach
	s.toGuard, err = s.guard.StdinPipe()
	if err = errors.Join(err, handOver(dir)); err == nil {
		err = s.guard.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return s, nil
}

func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

func (s *sandbox) path(name string) string { return filepath.Join(s.dir, name) }

func (s *sandbox) write(name, content string) error {
	if err := os.WriteFile(s.path(name), []byte(content), 0o600); err != nil {
		return err
	}
	return handOver(s.path(name))
}

func (s *sandbox) start(command []string) error {
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	program := exec.Command(command[0], command[1:]...)
	program.Dir, program.Stdout, program.Stderr = s.dir, log, log
	program.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "TMPDIR=" + s.dir, "LC_ALL=C"}
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		program.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	if err := program.Start(); err != nil {
		return err
	}
	fmt.Fprintln(s.toGuard, program.Process.Pid)
	exited := make(chan struct{})
	s.program, s.exited = program, exited
	go func() {
		_ = program.Wait() // ProcessState tells how it ended
		fmt.Fprintln(s.toGuard)
		close(exited)
	}()
	return nil
}

// run waits for a program to succeed.
func (s *sandbox) run(command ...string) error {
	if err := s.start(command); err != nil {
		return err
	}
	<-s.exited
	if !s.program.ProcessState.Success() {
		return s.failure(errors.New(s.program.ProcessState.String()))
	}
	return nil
}

// serve starts a server and waits until it answers at url.
func (s *sandbox) serve(command []string, url string) error {
	if err := s.start(command); err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); ; {
		err := execute(url, "SELECT 1", patience)
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			s.kill()
			return s.failure(err)
		}
		select {
		case <-s.exited:
			return s.failure(errors.New(s.program.ProcessState.String()))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (s *sandbox) failure(cause error) error {
	log, err := os.ReadFile(s.path("log"))
	return fmt.Errorf("%s: %w\n%s", s.program.Path, errors.Join(cause, err), log)
}

func (s *sandbox) kill() {
	if s.program != nil {
		_ = s.program.Process.Signal(s.crash) // fails only if it has ended already
		if s.frozen != nil {
			_ = s.frozen.Kill() // likewise
			s.frozen = nil
		}
		<-s.exited
	}
}

func (s *sandbox) remove() {
	s.kill()
	s.toGuard.Close()
	_ = s.guard.Wait() // at worst a scratch folder stays
}

// onFreePort tries other ports if serve fails, as another test binary may take
// one between the look and the bind. They lie below those that the system hands
// out, so that no client's connection gets one while its server restarts.
func onFreePort(serve func(port string) error) (err error) {
	for failures, looks := 0, 0; failures < 3 && looks < 100; looks++ {
		port := strconv.Itoa(20000 + rand.IntN(12000))
		var listener net.Listener
		if listener, err = net.Listen("tcp", loopback(port)); err != nil {
			continue
		}
		listener.Close()
		if err = serve(port); err == nil {
			return nil
		}
		failures++
	}
	return err
}

func loopback(port string) string { return "127.0.0.1:" + port }

// findProgram returns the first of these programs that is installed.
func findProgram(programs []string) (string, error) {
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed", programs[0])
}
