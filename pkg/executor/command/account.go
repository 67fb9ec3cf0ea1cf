package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/secret/blocking"
)

const (
	accountLife   = time.Second // long enough to spare a burst its lookups
	toolPatience  = time.Minute
	getentMissing = 2 // its exit code for a name that nothing knows
)

type account struct {
	name, home string
	credential *syscall.Credential // nil for the node's own user
}

// accounts finds users. Without cgo, Go reads only /etc/passwd and /etc/group,
// so it asks the system's own tools, which also know LDAP and SSSD.
type accounts struct {
	calls  blocking.Group[account]
	recent sync.Map // of accounts, by what was asked
}

// find takes a user's name or number.
func (a *accounts) find(ctx context.Context, name string) (account, error) {
	if known, ok := a.recent.Load(name); ok {
		return known.(account), nil
	}
	return a.calls.Do(ctx, name, func() (account, error) {
		found, err := findAccount(name)
		if err == nil {
			a.recent.Store(name, found)
			time.AfterFunc(accountLife, func() { a.recent.Delete(name) })
		}
		return found, err
	})
}

func findAccount(name string) (account, error) {
	found, err := findUser(name)
	if err != nil {
		return account{}, err
	}
	a := account{name: found.Username, home: found.HomeDir}
	if found.Uid == strconv.Itoa(os.Geteuid()) {
		return a, nil
	}
	groups, err := groupsOf(found)
	if err != nil {
		return account{}, fmt.Errorf("list groups: %w", err)
	}
	var ids []uint32
	for _, text := range append([]string{found.Uid, found.Gid}, groups...) {
		id, err := strconv.ParseInt(text, 10, 64) // macOS calls nobody -2
		if err != nil {
			return account{}, err
		}
		ids = append(ids, uint32(id))
	}
	a.credential = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}
	return a, nil
}

func findUser(name string) (*user.User, error) {
	if strings.HasPrefix(name, "-") { // getent would take it for an option
		return findLocalUser(name)
	}
	if isNumber(name) { // getent would not try it as a name
		if found, err := user.Lookup(name); err == nil {
			return found, nil
		}
	}
	entry, err := ask("getent", "passwd", name)
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrNotFound), hasExited && exit.ExitCode() == getentMissing, errors.Is(err, errNoAnswer):
		return findLocalUser(name)
	case err != nil:
		return nil, err
	}
	// The entry is name:password:uid:gid:comment:home:shell, and LDAP allows colons in a comment.
	fields := strings.Split(entry, ":")
	if len(fields) < 7 {
		return nil, errors.New("getent passwd gave something other than an account")
	}
	return &user.User{Username: fields[0], Uid: fields[2], Gid: fields[3], HomeDir: fields[len(fields)-2]}, nil
}

func findLocalUser(name string) (*user.User, error) {
	found, err := user.Lookup(name)
	if err != nil && isNumber(name) {
		found, err = user.LookupId(name)
	}
	if err != nil {
		return nil, fmt.Errorf("not found on this node: %w", err)
	}
	return found, nil
}

func isNumber(name string) bool {
	_, err := strconv.Atoi(name)
	return err == nil
}

func groupsOf(u *user.User) ([]string, error) {
	groups, err := ask("id", "-G", "--", u.Username)
	if errors.Is(err, exec.ErrNotFound) {
		return u.GroupIds()
	}
	return strings.Fields(groups), err
}

var errNoAnswer = errors.New("it printed nothing")

// ask returns the first line that a tool prints.
func ask(tool string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), toolPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Env = inherited(os.Environ(), false)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of Ctrl-C
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	line, _, _ := strings.Cut(string(output), "\n")
	err = unlessReaped(err)
	if err == nil && line == "" {
		err = errNoAnswer
	}
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", tool, strings.Join(args, " "), cmp.Or(ctx.Err(), err))
	}
	return line, nil
}
