package command

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

func TestCommandGetsItsSettings(t *testing.T) {
	t.Parallel()
	f, dir := newFixture(t), t.TempDir()
	big := strings.Repeat("x", 1<<20)
	for output, spec := range map[string]task.Spec{
		"备份 a+b|42|2027-03-01T09:00:00Z||yes\n": {
			Command: `echo "$TICKRUN_TASK|$TICKRUN_RUN|$TICKRUN_SLOT|$TICKRUN_TOKEN|$INHERITED"`,
		},
		"mine\n":        {Command: "printenv INHERITED", Env: map[string]string{"INHERITED": "mine"}},
		"out\nerr\n":    {Command: "echo out; echo err >&2"},
		dir + "\n":      {Command: "pwd", Dir: dir},
		"a\x00\xffb":    {Command: "cat", Stdin: "a\x00\xffb"},
		"xxx":           {Command: "head -c 3", Stdin: big},
		"no input\n":    {Command: "cat; echo no input"},
		"named shell\n": {Command: "echo named shell", Shell: "sh"},
		"-c hello\n":    {Command: "hello", Shell: "/bin/echo"},
		"long\n": {Command: "echo long",
			Env: map[string]string{"A": big[:100_000], "B": big[:100_000], "C": big[:100_000]}},
		"late\n": {Command: "(sleep 0.3; echo late) &"},
		"<***> ${secret:KEY} \n": {Command: `printf '<%s' "${A%value}"; sleep 0.1; echo "value> $B $TICKRUN_SECRET_KEY"`,
			Env: map[string]string{"A": "${secret:KEY}", "B": "$${secret:KEY}"}},
	} {
		wantOutput(t, f.Run(spec), output)
	}
}

func TestTildeIsHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	if err := os.Mkdir(home+"/x", 0o700); err != nil {
		t.Fatal(err)
	}
	f := newFixture(t)
	wantOutput(t, f.Run(task.Spec{Command: "pwd", Dir: "~"}), home+"\n")
	wantOutput(t, f.Run(task.Spec{Command: "pwd", Dir: "~/x"}), home+"/x\n")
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
		"shell no-sh: not in this node's PATH":     {Command: "true", Shell: "no-sh"},
		"user no-such-user: not found":             {Command: "true", User: "no-such-user"},
		"env A: secret ABSENT is missing or empty": {Command: "true", Env: map[string]string{"A": "${secret:ABSENT}"}},
		"env A holds a NUL":                        {Command: "true", Env: map[string]string{"A": "\x00"}},
	} {
		want(t, f.Run(spec), task.Failed, reason)
	}
	got := f.Run(task.Spec{Command: "true", Dir: "/\xff\x00\x1b" + strings.Repeat("界", 1000)})
	if !utf8.ValidString(got.Error) || strings.ContainsAny(got.Error, "\x00\x1b") || len(got.Error) > 500+3 {
		t.Errorf("the error is not one short line: %q", got.Error)
	}
}

func TestCommandsAtOnceKeepTheirOwnResults(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var runs sync.WaitGroup
	for code := range 120 {
		runs.Go(func() {
			got := f.Run(task.Spec{Command: fmt.Sprintf("read a; echo $a; (true &); exit %d", code), Stdin: fmt.Sprintln(code)})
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
		want(t, newFixture(t).Run(task.Spec{Command: "id", User: "root"}), task.Failed, "may not switch to user root")
		return
	}
	for _, name := range []string{"nobody", nobody.Uid} {
		got := newFixture(t).Run(task.Spec{Command: `echo $(id -u) $(id -G) $HOME $USER $LOGNAME >/dev/stdout`, User: name,
			Dir: "/"})
		wantOutput(t, got, fmt.Sprintln(nobody.Uid, nobody.Gid, nobody.HomeDir, "nobody nobody"))
	}
}

func TestOutputOfAGigabyteKeepsMemoryFlat(t *testing.T) {
	f := newFixture(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := f.Run(task.Spec{Command: "printf A; dd if=/dev/zero bs=1048576 count=1024 2>/dev/null; printf Z",
		Env: map[string]string{"A": "${secret:KEY}"}})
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

func TestSetsidIsWaitedFor(t *testing.T) {
	t.Parallel()
	needSetsid(t)
	f := newFixture(t)
	for _, shell := range []string{"", testkit.Need(t, "bash")} {
		got := f.Run(task.Spec{Command: "nice setsid sh job", Shell: shell, Dir: folderWithJob(t, "sleep 0.1; exit 7")})
		want(t, got, task.Failed, "exit status 7")
	}
}

func folderWithJob(t *testing.T, script string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "job"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestPlainCommandRunsAsUnderTheShell(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	dir := folderWithJob(t, `print setpgrp(0, 0) ? "own group" : "refused"; $| = 1; kill KILL => $$`)
	command := testkit.Need(t, "perl") + " job"
	shell := exec.Command(defaultShell, "-c", command)
	shell.Dir, shell.SysProcAttr = dir, &syscall.SysProcAttr{Setsid: true}
	output, _ := shell.CombinedOutput()

	got := f.Run(task.Spec{Command: command, Dir: dir})
	want(t, got, task.Failed, "exit status 137")
	if string(got.Output.Kept) != string(output) {
		t.Errorf("got %q; the shell gives %q", got.Output.Kept, output)
	}
}

func TestNodesLoginReachesNoCommand(t *testing.T) {
	login := []string{"PGPASSWORD", "PGPASSFILE", "PGSSLKEY", "PGSSLPASSWORD", "PGSERVICE", "PGUSER", "PGHOST"}
	for _, name := range login {
		t.Setenv(name, "private")
	}
	t.Setenv("PGSSLMODE", "verify-full")
	f := newFixture(t)
	const count = `(env; tr '\0' '\n' </proc/$PPID/environ) 2>/dev/null | grep -c '^PG.*=private'; echo $PGSSLMODE`
	wantOutput(t, f.Run(task.Spec{Command: count}), "0\nverify-full\n")
	wantOutput(t, f.Run(task.Spec{Command: "echo $PGUSER", Env: map[string]string{"PGUSER": "own"}}), "own\n")

	other := executortest.NewRunner(New(Options{InheritPostgresLogin: true}))
	defer other.Close()
	wantOutput(t, other.Run(task.Spec{Command: "echo $PGPASSWORD"}), "private\n")
}

func TestOnlyAShardIsToldWhichItIs(t *testing.T) {
	t.Parallel()
	f, spec := newFixture(t), task.Spec{Command: "echo $TICKRUN_SHARD/$TICKRUN_SHARDS"}
	wantOutput(t, f.Run(spec), "/\n")
	spec.Shards = 8
	job := jobOf(spec)
	job.Task.OwnerID, job.Task.State.Part = 1, "3"
	wantOutput(t, f.RunJob(t.Context(), executortest.Permit(), job), "3/8\n")
}

func TestNothingStartsWithoutLeave(t *testing.T) {
	t.Parallel()
	f, mark := newFixture(t), filepath.Join(t.TempDir(), "ran")
	job := jobOf(task.Spec{Command: testkit.Need(t, "touch") + " " + mark})
	canceled, cancel := context.WithCancelCause(t.Context())
	cancel(executor.Stop{Outcome: task.Canceled, Reason: "canceled by admin"})
	want(t, f.RunJob(canceled, executortest.Permit(), job), task.Canceled, "canceled by admin")

	ended := executor.NewPermit(time.Now())
	want(t, f.RunJob(t.Context(), ended, job), task.Interrupted, "could not renew its lease")
	// As when the node is stopped just after its own check.
	got := f.RunUnchecked(t.Context(), ended, job)
	want(t, got, task.Interrupted, "could not renew its lease")
	job = jobOf(get(serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") })))
	if got := f.RunUnchecked(t.Context(), ended, job); got.Outcome == task.Succeeded {
		t.Error("the request succeeded")
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("the command ran")
	}
}
