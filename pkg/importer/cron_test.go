package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
)

func importAs(t *testing.T, cron Cron, text string) Result {
	t.Helper()
	return importText(t, text, CrontabOptions{Cron: cron, Format: FormatUser, Timezone: "UTC"})
}

func TestEachCronReadsTheSameFileItsOwnWay(t *testing.T) {
	t.Parallel()
	const text = "HOME=/srv\nCRON_TZ=Japan\n0 9 * * * echo a\\\\b \\%c d#e%f\\\\g\nLATE=1\n"
	const name = "echo-a-b-c-" // and the same hash, so that a second import with another cron doubles nothing
	type env = map[string]string
	first := importAs(t, CronDebian, text).Tasks[0].Name
	if !strings.HasPrefix(first, name) {
		t.Errorf("the name is %q", first)
	}
	for cron, want := range map[Cron]task.Spec{
		CronDebian: {
			Command: `echo a\b %c d#e`, Stdin: `f\\g` + "\n", Timezone: "UTC", Dir: "/srv",
			Env: env{"HOME": "/srv", "CRON_TZ": "Japan", "PATH": "/usr/bin:/bin"},
		},
		CronCronie: {
			Command: `echo a\\b %c d#e`, Stdin: `f\\g` + "\n", Timezone: "Japan", Dir: "/srv",
			Env: env{"HOME": "/srv", "CRON_TZ": "Japan", "PATH": "/usr/bin:/bin:/usr/sbin:/sbin"},
		},
		CronBusyBox: {Command: `echo a\\b \%c d`, Timezone: "UTC", Dir: "~", Env: env{}},
		CronSupercronic: {
			Command: `echo a\\b \%c d#e%f\\g`, Timezone: "Japan",
			Env: env{"HOME": "/srv", "CRON_TZ": "Japan", "LATE": "1"},
		},
	} {
		want.Name, want.Schedule, want.Missed, want.Timeout = first, "0 9 * * *", task.MissedSkip, Timeout
		if diff := cmp.Diff([]task.Spec{want}, importAs(t, cron, text).Tasks); diff != "" {
			t.Errorf("%s: %s", cron, diff)
		}
	}
}

func TestEachCronKeepsItsTimes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cron          Cron
		written, want string
	}{
		{CronDebian, "0 0 */2 * 1", "0 0 */2 * 1"},
		{CronCronie, "-5 * * * * -n", "5 * * * *"},
		{CronBusyBox, "*/15 9-17 * */3 Mon-Fri", "*/15 9-17 * */3 Mon-Fri"},
		{CronBusyBox, "0 0 */10 * *", "0 0 10,20,30 * *"},
		{CronBusyBox, "0 0 */1 * 1", "0 0 * * 1"},
		{CronBusyBox, "5/10 22-2/2 * nov-feb fri-mon", "5 0,2,22 * 1,2,11,12 0,1,5,6"},
		{CronBusyBox, "0 0 1 * 0-6", "0 0 1 * *"},
		{CronBusyBox, "0 0 1 * */2", "0 0 1 * 0-6/2"},
		{CronSupercronic, "*/5 * * * * * *", "*/5 * * * * * *"},
		{CronSupercronic, "0 */5 * * * *", "0 0 */5 * * * *"},
		{CronSupercronic, "30 2 L * * 2090-2099", "0 30 2 L * * 2090-2099"},
		{CronSupercronic, "0 0 */2 * 1", "0 0 1-31/2 * 1"},
		{CronSupercronic, "0 0 9 ? * 2-6 *", "0 0 9 ? * TUE-SAT *"},
		{CronSupercronic, "0 0 8 1-7 * SAT *", "0 0 8 1-7 * * *; 0 0 8 * * SAT *"},
	} {
		spec := importAs(t, c.cron, c.written+" ls * 2030").Tasks[0]
		if spec.Schedule != c.want || spec.Command != "ls * 2030" || schedule.Check(spec.Schedule) != nil {
			t.Errorf("%s %q: got %q and %q, want %q", c.cron, c.written, spec.Schedule, spec.Command, c.want)
		}
	}
}

func TestQuirksOfEachCronAreTold(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cron       Cron
		text, want string
	}{
		{CronDebian, "CRON_TZ=Japan", "tab:1: CRON_TZ moves no schedule"},
		{CronDebian, `@daily echo \\`, "tab:1: Debian's cron gives the shell one backslash"},
		{CronDebian, "@daily job &>/dev/null", "tab:1: Debian's sh reads &>"},
		{CronBusyBox, "A=b", `tab:1: "A" is left out`},
		{CronBusyBox, "0 3 * * 7 x", "tab:1: BusyBox knows no day of week 7"},
		{CronBusyBox, "0 3 * * * x \\\n y\n0 3 * * * z \\\n 'a#b'", "tab:3: BusyBox ends the line"},
		{CronSupercronic, "0 */5 * * * * x", `tab:1: "0 */5 * * * *" is rewritten`},
		{CronSupercronic, "@daily x", "tab: the jobs started in supercronic's folder"},
	} {
		wantNotice(t, importAs(t, c.cron, c.text), c.want)
	}
}

// system makes a root folder with these files. One written "crond>busybox" is a link.
func system(t *testing.T, files string) string {
	t.Helper()
	root := t.TempDir()
	for file := range strings.FieldsSeq(files) {
		path, target, _ := strings.Cut(filepath.Join(root, file), ">")
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink("/bin/"+target, path); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestHostsCronIsTheDefaultAndIsStated(t *testing.T) {
	t.Parallel()
	const stated, guessed = "tab: lines are read as by this host's cron, which is ", "tab: this host has no known cron"
	for files, want := range map[string]string{
		"etc/debian_version usr/sbin/cron":                 stated + "Debian's cron",
		"etc/debian_version usr/sbin/crond":                stated + "cronie",
		"usr/sbin/crond>busybox":                           stated + "BusyBox",
		"usr/sbin/crond>busybox usr/local/bin/supercronic": stated + "supercronic",
		"etc/debian_version":                               guessed + ", so lines are read as by Debian's",
		"":                                                 guessed + ", so lines are read as by cronie",
	} {
		result, err := importCrontab(system(t, files), "tab", []byte("@daily x"), CrontabOptions{Timezone: "UTC"})
		if err != nil {
			t.Fatal(err)
		}
		wantNotice(t, result, want)
	}
}

func TestAGuessedCronDropsNoZone(t *testing.T) {
	t.Parallel()
	_, err := importCrontab(system(t, "etc/debian_version"), "tab", []byte("CRON_TZ=Japan"), CrontabOptions{})
	if err == nil || !strings.Contains(err.Error(), "pass --cron") {
		t.Errorf("got %v, want to be asked for the cron", err)
	}
}
