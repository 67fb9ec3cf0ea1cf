package executor

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

func TestCommandGetsItsSettings(t *testing.T) {
	t.Parallel()
	f, dir := newFixture(t), t.TempDir()
	big := strings.Repeat("x", 1<<20)
	for output, spec := range map[string]task.Spec{
		"备份 a+b|42|2027-03-01T09:00:00Z||yes\n": {Command: `echo "$TICKRUN_TASK|$TICKRUN_RUN|$TICKRUN_SLOT|$TICKRUN_TOKEN|$INHERITED"`},
		"mine\n":                 {Command: "printenv INHERITED", Env: map[string]string{"INHERITED": "mine"}},
		"out\nerr\n":             {Command: "echo out; echo err >&2"},
		dir + "\n":               {Command: "pwd", Dir: dir},
		"a\x00\xffb":             {Command: "cat", Stdin: "a\x00\xffb"},
		"xxx":                    {Command: "head -c 3", Stdin: big},
		"no input\n":             {Command: "cat; echo no input"},
		"named shell\n":          {Command: "echo named shell", Shell: "sh"},
		"-c hello\n":             {Command: "hello", Shell: "/bin/echo"},
		"long\n":                 {Command: "echo long", Env: map[string]string{"A": big[:100_000], "B": big[:100_000], "C": big[:100_000]}},
		"late\n":                 {Command: "(sleep 0.3; echo late) &"},
		"<***> ${secret:KEY} \n": {Command: `printf '<%s' "${A%value}"; sleep 0.1; echo "value> $B $TICKRUN_SECRET_KEY"`, Env: map[string]string{"A": "${secret:KEY}", "B": "$${secret:KEY}"}},
	} {
		wantOutput(t, f.run(spec), output)
	}
}

func TestTildeIsHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	if err := os.Mkdir(home+"/x", 0o700); err != nil {
		t.Fatal(err)
	}
	f := newFixture(t)
	wantOutput(t, f.run(task.Spec{Command: "pwd", Dir: "~"}), home+"\n")
	wantOutput(t, f.run(task.Spec{Command: "pwd", Dir: "~/x"}), home+"/x\n")
}

func TestCommandFailsWithItsReason(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for reason, spec := range map[string]task.Spec{
		"exit status 3":                            {Command: "exit 3"},
		"exit status 137 (usually SIGKILL)":        {Command: "kill -9 $$"},
		"exit status 127":                          {Command: "no-such-program"},
		"folder /no/where: no such file":           {Command: "true", Dir: "/no/where"},
		"folder /dev/null: not a directory":        {Command: "true", Dir: "/dev/null"},
		"start shell /no/sh: no such file":         {Command: "true", Shell: "/no/sh"},
		"shell no-sh is not in this node's PATH":   {Command: "true", Shell: "no-sh"},
		"user no-such-user: not found":             {Command: "true", User: "no-such-user"},
		"env A: secret ABSENT is missing or empty": {Command: "true", Env: map[string]string{"A": "${secret:ABSENT}"}},
		"env A holds a NUL":                        {Command: "true", Env: map[string]string{"A": "\x00"}},
	} {
		want(t, f.run(spec), task.Failed, reason)
	}
	got := f.run(task.Spec{Command: "true", Dir: "/\xff\x00\x1b" + strings.Repeat("界", 1000)})
	if !utf8.ValidString(got.Error) || strings.ContainsAny(got.Error, "\x00\x1b") || len(got.Error) > maxErrorBytes+3 {
		t.Errorf("the error is not one short line: %q", got.Error)
	}
}

func TestCommandsAtOnceKeepTheirOwnResults(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var runs sync.WaitGroup
	for code := range 120 {
		runs.Go(func() {
			got := f.run(task.Spec{Command: fmt.Sprintf("read a; echo $a; (true &); exit %d", code), Stdin: fmt.Sprintln(code)})
			if got.ExitCode == nil || *got.ExitCode != code || string(got.Output.Kept) != fmt.Sprintln(code) {
				t.Errorf("command %d: got %+v", code, got)
			}
		})
	}
	runs.Wait()
}

func TestUser(t *testing.T) {
	t.Parallel()
	nobody, err := user.Lookup("nobody")
	if os.Geteuid() != 0 || err != nil {
		want(t, newFixture(t).run(task.Spec{Command: "id", User: "root"}), task.Failed, "may not switch to user root")
		return
	}
	for _, name := range []string{"nobody", nobody.Uid} {
		got := newFixture(t).run(task.Spec{Command: `echo $(id -u) $(id -G) $HOME $USER $LOGNAME >/dev/stdout`, User: name, Dir: "/"})
		wantOutput(t, got, fmt.Sprintln(nobody.Uid, nobody.Gid, nobody.HomeDir, "nobody nobody"))
	}
}

func TestOutputOfAGigabyteKeepsMemoryFlat(t *testing.T) {
	f := newFixture(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := f.run(task.Spec{Command: "printf A; dd if=/dev/zero bs=1048576 count=1024 2>/dev/null; printf Z", Env: map[string]string{"A": "${secret:KEY}"}})
	runtime.ReadMemStats(&after)
	want(t, got, task.Succeeded, "")
	kept := got.Output.Kept
	if got.Output.Size != 1<<30+2 || len(kept) != 2*task.OutputEdge || kept[0] != 'A' || kept[len(kept)-1] != 'Z' {
		t.Errorf("kept %d of %d bytes", len(kept), got.Output.Size)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 16<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestSkippingTheShellChangesNothing(t *testing.T) {
	t.Parallel()
	f, dir := newFixture(t), t.TempDir()
	for name, content := range map[string]string{
		"tool": "#!/bin/sh\necho \"$0 $#: $*\"; exit 4", "bare": "echo no first line", "echo": "#!/bin/sh\nexit 9",
		"dies": "#!/bin/sh\nkill -INT $$", "uname": "not executable",
	} {
		mode := os.FileMode(0o700)
		if name == "uname" {
			mode = 0o600
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
	path := map[string]string{"PATH": dir + ":" + os.Getenv("PATH")}
	f.commands.shortcut.usable = true // whatever the tester's own environment holds
	for _, c := range []struct {
		spec   task.Spec
		direct bool
	}{
		{task.Spec{Command: " tool  -a b=c\n", Env: path}, true},
		{task.Spec{Command: "./tool", Dir: dir}, true},
		{task.Spec{Command: "bare", Env: path}, true},
		{task.Spec{Command: "dies", Env: path}, true},
		{task.Spec{Command: "uname", Env: path}, true},
		{task.Spec{Command: "./uname", Dir: dir}, true},
		{task.Spec{Command: "/no/program"}, true},
		{task.Spec{Command: "printenv PWD"}, true},
		{task.Spec{Command: "printenv PWD", Dir: dir}, true},
		{task.Spec{Command: "printenv PWD", Env: map[string]string{"PWD": "/wrong"}}, false},
		{task.Spec{Command: "printenv IFS", Env: map[string]string{"IFS": "x"}}, false},
		{task.Spec{Command: "tool", Dir: dir, Env: map[string]string{"PATH": "."}}, false},
		{task.Spec{Command: "echo -e x", Env: path}, false},
		{task.Spec{Command: "A=1 printenv A"}, false},
		{task.Spec{Command: "tool ~ *", Env: path}, false},
		{task.Spec{Command: "tool\ntool", Env: path}, false},
		{task.Spec{Command: "no-such-program"}, false},
	} {
		job := jobOf(c.spec)
		start, err := f.commands.prepare(&job, f.secrets.Resolver())
		if err != nil || (start.Program != "") != c.direct {
			t.Fatalf("%q: prepared as %+v, %v", c.spec.Command, start, err)
		}
		got := f.run(c.spec)
		c.spec.Command += " # through the shell"
		shell := f.run(c.spec)
		if got.Error != shell.Error || !slices.Equal(got.Output.Kept, shell.Output.Kept) {
			t.Errorf("%q: got %q, %q; the shell gives %q, %q", c.spec.Command, got.Error, got.Output.Kept, shell.Error, shell.Output.Kept)
		}
	}
}

func TestNothingStartsWithoutLeave(t *testing.T) {
	t.Parallel()
	f, mark := newFixture(t), filepath.Join(t.TempDir(), "ran")
	job := jobOf(task.Spec{Command: testkit.Need(t, "touch") + " " + mark})
	canceled, cancel := context.WithCancelCause(t.Context())
	cancel(Stop{task.Canceled, "canceled by admin"})
	want(t, f.Run(canceled, f.permit, job), task.Canceled, "canceled by admin")

	f.permit.Revoke()
	want(t, f.Run(t.Context(), f.permit, job), task.Interrupted, "could not renew its lease")
	// As when the node is stopped just after its own check.
	want(t, f.commands.run(t.Context(), f.permit, &job, f.secrets.Resolver()), task.Interrupted, "could not renew its lease")
	job = jobOf(get(serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") })))
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	want(t, f.requests.run(ctx, cancel, f.permit, &job, f.secrets.Resolver()), task.Interrupted, "could not renew its lease")
	if _, err := os.Stat(mark); err == nil {
		t.Error("the command ran")
	}
}
