package executor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/secret"
)

const defaultShell = "/bin/sh"

// prepare works out how, where and as whom a job's command starts.
func (c *commander) prepare(job *Job, secrets *secret.Resolver) (start *launch, err error) {
	spec := job.Spec
	start = &launch{
		Shell: cmp.Or(spec.Shell, defaultShell), Command: spec.Command, Env: map[string]string{},
		HasStdin: spec.Stdin != "", Deadline: instantOf(time.Now().Add(job.Timeout)),
	}
	if spec.User != "" {
		if err := start.setUser(spec.User); err != nil {
			return nil, fmt.Errorf("user %s: %w", spec.User, err)
		}
	}
	if err := start.setDir(spec.Dir); err != nil {
		return nil, fmt.Errorf("folder %s: %w", spec.Dir, err)
	}
	if !strings.Contains(start.Shell, "/") {
		if start.Shell, err = exec.LookPath(start.Shell); err != nil {
			return nil, fmt.Errorf("shell %s is not in this node's PATH", spec.Shell)
		}
	}
	for name, text := range spec.Env {
		if start.Env[name], err = secrets.Expand(text); err != nil {
			return nil, fmt.Errorf("env %s: %w", name, err)
		}
		if strings.ContainsRune(start.Env[name], 0) {
			return nil, fmt.Errorf("env %s holds a NUL byte, which no environment can carry", name)
		}
	}
	start.Env["TICKRUN_TASK"] = spec.Name
	start.Env["TICKRUN_RUN"] = strconv.FormatInt(job.Number, 10)
	start.Env["TICKRUN_SLOT"] = job.slotText()
	start.Program = c.shortcut.program(start)
	return start, nil
}

// setUser takes a user's name or number.
func (l *launch) setUser(name string) error {
	account, err := user.Lookup(name)
	if _, notNumber := strconv.Atoi(name); err != nil && notNumber == nil {
		account, err = user.LookupId(name)
	}
	if err != nil {
		return fmt.Errorf("not found on this node: %w", err)
	}
	l.Env["HOME"], l.Env["USER"], l.Env["LOGNAME"] = account.HomeDir, account.Username, account.Username
	if account.Uid == strconv.Itoa(os.Geteuid()) {
		return nil
	}
	groups, err := account.GroupIds()
	if err != nil {
		return fmt.Errorf("list groups: %w", err)
	}
	var ids []uint32
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, err := strconv.ParseInt(text, 10, 64) // macOS calls nobody -2
		if err != nil {
			return err
		}
		ids = append(ids, uint32(id))
	}
	l.User = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}
	return nil
}

// setDir comes after setUser, whose home ~ stands for.
func (l *launch) setDir(dir string) (err error) {
	if dir == "" {
		return nil
	}
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		home := cmp.Or(l.Env["HOME"], os.Getenv("HOME"))
		if home == "" { // as under systemd without User=
			account, err := user.Current()
			if err != nil {
				return fmt.Errorf("find the home folder: %w", err)
			}
			home = account.HomeDir
		}
		dir = home + dir[1:]
	}
	if l.Dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	l.Env["PWD"] = l.Dir
	info, err := os.Stat(l.Dir)
	if err != nil {
		return errors.Unwrap(err) // the caller names the folder
	}
	if !info.IsDir() {
		return syscall.ENOTDIR
	}
	return nil
}
