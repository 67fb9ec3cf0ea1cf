package command

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

// directoryTools are getent and id on a machine that has alice in LDAP.
var directoryTools = map[string]string{
	"getent": `case $2 in
		alice | 70001 | ALICE) echo 'alice:*:70001:70002:Alice: ops:/home/alice:/bin/sh' ;;
		groupless) echo 'groupless:*:70005:70005::/:/bin/sh' ;;
		broken) exit 1 ;;
		*) exit 2 ;;
	esac`,
	"id": `[ "$*" = "-G -- alice" ] && echo 70002 70003 70004`,
}

func TestAccountsOfADirectoryAreFound(t *testing.T) {
	needRoot(t)
	f := newFixture(t) // its commands keep the real PATH
	tools := t.TempDir()
	for name, text := range directoryTools {
		if err := os.WriteFile(filepath.Join(tools, name), []byte("#!/bin/sh\n"+text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	as := func(user string) task.Result {
		return f.Run(task.Spec{Command: "echo $(id -u) $(id -G) $HOME $USER", User: user, Dir: "/"})
	}

	t.Setenv("PATH", tools)
	for _, name := range []string{"alice", "70001", "ALICE"} {
		wantOutput(t, as(name), "70001 70002 70003 70004 /home/alice alice\n")
	}
	want(t, as("bob"), task.Failed, "user bob: not found on this node")
	want(t, as("-i"), task.Failed, "user -i: not found on this node")
	want(t, as("broken"), task.Failed, "getent passwd broken: exit status 1")
	want(t, as("groupless"), task.Failed, "list groups: id -G -- groupless: exit status 1")

	t.Setenv("PATH", t.TempDir()) // a machine without the tools still has its files
	want(t, as("nobody"), task.Succeeded, "")
}
