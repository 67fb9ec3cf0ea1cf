package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

// cronLines are a crontab's variables and, after a dash, its commands. Each command ends well or finds no work.
var cronLines = []string{
	`- echo "$PATH" "$HOME" "$LOGNAME" "$PWD" "$0"`,
	`- printf '[\%s]' a\\b 'c\\d' "e\\\\f" 'g\h' '\\\%' 备份`,
	`- echo a%20b`,
	`- cat%one%%two \% \\ \n\\%three`,
	`- cat; echo a#b # c`,
	`- printf 'a\nb\n' | grep -v .; echo noise | grep -v noise`,
	`- echo before; [ -x /absent ] && /absent`,
	`- flock -n "$OUT/lock" -c '(sleep 0.2; echo later) & echo now' >>"$OUT/daemon"`,
	`PLAIN = two  words # and more `,
	`QUOTED=" a 'b' "`,
	`RAW=$HOME/50%\\${secret:X}${slot}`,
	`TWICE="'a'"`,
	`CRON_TZ=Japan`,
	`- printf '[\%s]' "$PLAIN" "$QUOTED" "$RAW" "$TWICE" "$CRON_TZ"`,
	`SHELL=/bin/bash`,
	`HOME=/usr`,
	`PATH=/bin:/opt`,
	`LOGNAME=other`,
	`- echo {a,b} "$0" "$SHELL" "$HOME" "$PWD" "$PATH" "$LOGNAME" ~`,
	`PATH=$PATH:/usr/sbin`,
	`- command -v cat cron; true`,
}

func TestImportedLinesPrintWhatTheyDoUnderDebiansCron(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "out")
	text, jobs := "OUT="+out+"\n", 0
	for _, line := range cronLines {
		if command, ok := strings.CutPrefix(line, "- "); ok {
			jobs++
			line = fmt.Sprintf(`* * * * * root exec >"$OUT/%[1]d" 2>&1; trap ': >"$OUT/%[1]d.done"' EXIT; %s`, jobs, command)
		}
		text += line + "\n"
	}
	crontab := filepath.Join(t.TempDir(), "crontab")
	if err := os.WriteFile(crontab, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}

	var stop func()
	want := collectOutput(t, out, jobs, func() { stop = startCron(t, crontab) })
	stop()

	n := nodes.Start(t, nodes.Options{})
	importIt := []string{"import", "crontab", crontab, "--cron=debian", "--format=system", "--timezone=UTC",
		"--starts-at=2099-01-01"}
	apply := n.Command("apply", "-f", "-")
	apply.Stdin = strings.NewReader(n.Taskctl(importIt...))
	if said, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	var specs []task.Spec
	if err := json.Unmarshal([]byte(n.Taskctl(append(importIt, "--json")...)), &specs); err != nil {
		t.Fatal(err)
	}
	got := collectOutput(t, out, jobs, func() {
		for _, spec := range specs {
			n.Taskctl("run", spec.Name)
		}
	})
	for name, printed := range want {
		if got[name] != printed {
			t.Errorf("job %s printed %q, and under cron %q", name, got[name], printed)
		}
	}
}

// collectOutput makes the folder, has the jobs run, and takes their files away once they and the daemon are done.
func collectOutput(t *testing.T, folder string, jobs int, run func()) map[string]string {
	t.Helper()
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	run()
	read := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(folder, name)) // an absent file printed nothing
		return string(data)
	}
	testkit.Eventually(t, "every job has ended", func() bool {
		done, _ := filepath.Glob(filepath.Join(folder, "*.done"))
		return len(done) == jobs && strings.Contains(read("daemon"), "later")
	})
	printed := map[string]string{}
	for i := 1; i <= jobs; i++ {
		printed[fmt.Sprint(i)] = read(fmt.Sprint(i))
	}
	if err := os.RemoveAll(folder); err != nil {
		t.Fatal(err)
	}
	return printed
}

// startCron runs Debian's cron on this one crontab. Its namespaces hide the
// machine's own crontabs from it, and take its jobs along when it is stopped.
func startCron(t *testing.T, crontab string) (stop func()) {
	t.Helper()
	cron := testkit.Need(t, "/usr/sbin/cron")
	if _, err := os.Stat("/etc/debian_version"); err != nil {
		testkit.Lacks(t, "the cron here is not Debian's")
	}
	const private = `set -e
		for folder in /etc/cron.d /var/spool/cron /run; do mount -t tmpfs none $folder; done
		mount --bind "$1" /etc/crontab
		mount --bind /dev/null /etc/environment || true
		echo private
		exec "$2" -f`
	command := exec.Command("/bin/sh", "-c", private, "sh", crontab, cron)
	// Cron waits for a whole minute, which in this zone is two seconds away.
	offset := (time.Now().Second() + 2) % 60
	command.Env = []string{"PATH=/usr/bin:/bin", fmt.Sprintf("TZ=ODD0:00:%02d", offset)}
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID,
		Unshareflags: syscall.CLONE_NEWNS,
		Pdeathsig:    syscall.SIGKILL,
	}
	said, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		testkit.Lacks(t, "cannot make namespaces for cron: "+err.Error())
	}
	stop = func() {
		_ = command.Process.Kill() // it may have been stopped already
		_ = command.Wait()
	}
	t.Cleanup(stop)
	if _, err := fmt.Fscanln(said, new(string)); err != nil {
		testkit.Lacks(t, "cannot mount a private spool for cron")
	}
	return stop
}
