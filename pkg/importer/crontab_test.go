package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/task"
)

var userInUTC = CrontabOptions{Cron: CronCronie, Format: FormatUser, Timezone: "UTC"}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func importText(t testing.TB, text string, options CrontabOptions) Result {
	t.Helper()
	result, err := Crontab("tab", []byte(text), options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func names(result Result) (names []string) {
	for _, spec := range result.Tasks {
		names = append(names, spec.Name)
	}
	return names
}

func wantNotice(t *testing.T, result Result, start string) {
	t.Helper()
	if !slices.ContainsFunc(result.Notices, func(n Notice) bool { return strings.HasPrefix(n.String(), start) }) {
		t.Errorf("no notice starts with %q: %q", start, result.Notices)
	}
}

func TestUserCrontab(t *testing.T) {
	t.Parallel()
	cutOver := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	options := CrontabOptions{Cron: CronCronie, Timezone: "Europe/Berlin", User: "shop", Node: "web1", StartsAt: cutOver}
	result := importText(t, fixture(t, "user.crontab"), options)

	spec := func(name, expr, command string) task.Spec {
		return task.Spec{
			Name: name, Schedule: expr, Timezone: "Europe/Berlin", StartsAt: &cutOver, Missed: task.MissedSkip,
			Command: command, Dir: "~", Shell: "/bin/bash", User: "shop", Timeout: Timeout,
			RunsOn: map[string]string{"node": "web1"},
			Env:    map[string]string{"SHELL": "/bin/bash", "PATH": "/opt/bin:/usr/bin:/bin", "MAILTO": "ops"},
		}
	}
	// The names are pinned: were they to change, importing again would double every job.
	want := []task.Spec{
		spec("backup-full-h72j05", "30 2 * * *", "cd /srv/shop && ./backup.sh full > dump-$(date +%F).log 2>&1"),
		spec("sessions-gu5g4p", "09,39 * * * mon-fri", "/usr/bin/php /srv/shop/sessions.php"),
		spec("mail-juv0ki", "@weekly", "mail -s Report ops"),
	}
	want[0].Description = "Dump the database, 每晚备份"
	want[2].Timezone, want[2].Env["CRON_TZ"], want[2].Stdin = "Japan", "Japan", "Sales are up 5%.\nBye\n"
	if diff := cmp.Diff(want, result.Tasks); diff != "" {
		t.Error(diff)
	}
	wantNotice(t, result, "tab:5: MAILTO")
	wantNotice(t, result, "tab:14: @reboot")
	wantNotice(t, result, "tab:15: CRON_TZ")
}

func TestFormat(t *testing.T) {
	t.Parallel()
	system := fixture(t, "system.crontab")
	const asks = "asks"
	for _, c := range []struct {
		filename string
		format   Format
		text     string
		user     string
	}{
		{"/etc/crontab", "", system, "root"},
		{"/etc/cron.d/shop", "", system, "root"},
		{"cron.d/shop", "", system, "root"},
		{"/etc/crontab", "", "0 9 * * * sun /srv/x", "sun"},
		{"-", "System", system, "root"},
		{"/etc/crontab", FormatUser, system, ""},
		{"/var/spool/cron/crontabs/shop", "", "@daily deploy now", ""},
		{"-", "", system, asks},
		{"crontab", "", "@reboot deploy if true; then x; fi\n@daily deploy /srv/x", asks},
		{"crontab", "", "@daily /srv/x\n@daily www-data /srv/y", asks},
		{"crontab", "", "@daily /srv/x\n@daily restic backup /srv", ""},
		{"crontab", "", "@daily python3.12 /srv/x.py", ""},
		{"crontab", "", "@daily cd /srv && make", ""},
		{"crontab", "", "@daily restic -q backup", ""},
	} {
		options := CrontabOptions{Cron: CronDebian, Format: c.format, Timezone: "UTC"}
		result, err := Crontab(c.filename, []byte(c.text), options)
		if c.user == asks {
			if err == nil || !strings.Contains(err.Error(), "--format system") {
				t.Errorf("%q: got %v, want to be asked for the format", c.text, err)
			}
		} else if err != nil || result.Tasks[0].User != c.user {
			t.Errorf("%s %q: got %+v, %v; want user %q", c.filename, c.text, result.Tasks, err, c.user)
		}
	}
}

func TestWorkingFolderImpliesTheFormatOfFilesOnly(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "cron.d")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
	for filename, want := range map[string]string{"shop": "cd", "<stdin>": "", "-": ""} {
		result, err := Crontab(filename, []byte("@daily cd /srv"), CrontabOptions{Cron: CronDebian, Timezone: "UTC"})
		if err != nil || result.Tasks[0].User != want {
			t.Errorf("%s: got %+v, %v; want user %q", filename, result.Tasks, err, want)
		}
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	clean := fixture(t, "user.crontab")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\uFEFF" + clean,
		"UTF-16":           utf16,
		"no final newline": strings.TrimSpace(clean),
		"indented":         strings.ReplaceAll(clean, "\n", "\n \t"),
	} {
		if diff := cmp.Diff(importText(t, clean, userInUTC).Tasks, importText(t, text, userInUTC).Tasks); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestPercentSigns(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][2]string{
		`date +\%F`:        {"date +%F", ""},
		`cat%a%b`:          {"cat", "a\nb\n"},
		`cat%a%`:           {"cat", "a\n"},
		`cat%a\\%b`:        {"cat", `a\%b` + "\n"},
		`cat%`:             {"cat", ""},
		`cat % 5\% \n`:     {"cat", " 5% \\n\n"},
		`printf 'a\n' \\%`: {`printf 'a\n' \\`, ""},
		`echo \ `:          {`echo \ `, ""},
		`echo a=b # c  `:   {"echo a=b # c", ""},
	} {
		spec := importText(t, "* * * * * "+text, userInUTC).Tasks[0]
		if got := [2]string{spec.Command, spec.Stdin}; got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestVariablesReachLaterJobsAsWritten(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		`A=b c # d `:                  "b c # d",
		`A = ' b '`:                   " b ",
		`"A"=""`:                      "",
		`A=`:                          "",
		`A=$HOME/x=50%`:               "$HOME/x=50%",
		`A=${secret:X} $${secret:Y}$`: "${secret:X} $${secret:Y}$",
		`A=${secret:`:                 "${secret:",
	} {
		tasks := importText(t, "@daily one\n"+line+"\n@daily two\nA=later", userInUTC).Tasks
		value, set := tasks[1].Env["A"]
		got, err := secret.NewSource(nil, "").Resolver().Expand(value)
		if _, early := tasks[0].Env["A"]; early || !set || err != nil || got != want {
			t.Errorf("%s: the jobs get %q and %q (%v), want %q for the second only",
				line, tasks[0].Env, tasks[1].Env, err, want)
		}
	}
}

func TestSearchPathsLoseTheFoldersThatCronNeverExpanded(t *testing.T) {
	t.Parallel()
	const text = "PATH=$HOME/bin:/opt:${PATH}\nPYTHONPATH=$PYTHONPATH\nLOGPATH=$HOME\n@daily x"
	want := map[string]string{"PATH": "/opt", "LOGPATH": "$HOME"}
	if diff := cmp.Diff(want, importText(t, text, userInUTC).Tasks[0].Env); diff != "" {
		t.Error(diff)
	}
}

func TestFolderPathAndZoneFollowCron(t *testing.T) {
	t.Parallel()
	tasks := importText(t, "CRON_TZ=Japan\n@daily one\nHOME=/srv\nCRON_TZ=\nTZ=Japan\n@daily two", userInUTC).Tasks
	got := []string{tasks[0].Dir, tasks[0].Timezone, tasks[0].Env["PATH"], tasks[1].Dir, tasks[1].Timezone}
	if want := []string{"~", "Japan", "/usr/bin:/bin:/usr/sbin:/sbin", "/srv", "UTC"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatCannotCarryOverIsTold(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"TZ=Asia/Shanghai\n@daily x":    "tab:1: TZ reaches only the commands",
		"RANDOM_DELAY=5":                "tab:1: RANDOM_DELAY",
		"LOGNAME=x":                     "tab:1: LOGNAME",
		"PATH=$PATH:/opt":               "tab:1: cron does not expand",
		"0 0 31 2 * x":                  `tab:1: "0 0 31 2 *" never fires`,
		"@daily date +%F":               "tab:1: cron ends the command",
		"@daily ls\u00a0-l":             "tab:1: the command holds an unusual space",
		"@daily echo a%20b":             "tab:1: cron ends the command",
		"@daily curl -w '%{http_code}'": "tab:1: cron ends the command",
		"@daily echo 100%":              "tab:1: cron ends the command",
		"@daily echo 'open":             "tab:1: the command seems to have a shell syntax error near its byte 6",
		"SHELL=/bin/fish\n@daily x":     `tab: commands for "fish" are not read`,
		"@daily unended":                "tab: the last line has no newline",
		"@daily x":                      "tab: the tasks run as the node's own user",
		"# nothing":                     "tab: found no job",
	} {
		wantNotice(t, importText(t, text, userInUTC), want)
	}
}

func TestBrokenLinesFailTheImport(t *testing.T) {
	t.Parallel()
	broken := [][2]string{
		{"61 * * * * x", `minute "61"`},
		{"* * * * /bin/x now", `day of week "/bin/x"`},
		{"* * * * *", "ends too soon"},
		{"0 */5 * * * * x", "one time field too many"},
		{"0 0 9 * * mon-fri x", "one time field too many"},
		{"\x1b[32m@daily x", "colour codes"},
		{"@sometimes x", "not a macro"},
		{"@every 5m x", "cron has no @every"},
		{"0~30 * * * * x", "at random"},
		{"@daily -q x", "option of cron's"},
		{"@daily caf\xe9", "not valid UTF-8"},
		{"@daily %input", "command: is missing"},
		{"  && continued", "keep each job on one line"},
		{"export A=b", "no export"},
		{`A="b" # c`, "quote is not closed"},
		{"TICKRUN_RUN=1", "reserved"},
		{"CRON_TZ=Asia/Tokio", "did you mean Asia/Tokyo"},
	}
	text := "@daily fine\n"
	for _, c := range broken {
		text += c[0] + "\n"
	}
	result, err := Crontab("tab", []byte(text), userInUTC)
	faults, _ := errors.AsType[Faults](err)
	if len(faults) != len(broken) || result.Tasks != nil {
		t.Fatalf("got %d tasks and:\n%v", len(result.Tasks), err)
	}
	for i, c := range broken {
		if faults[i].Place != fmt.Sprint("tab:", i+2) || !strings.Contains(faults[i].Message, c[1]) {
			t.Errorf("%q: got %s, want %q", c[0], faults[i], c[1])
		}
	}
}

func TestBadFilesAndOptionsAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text    string
		options CrontabOptions
		want    string
	}{
		{"@daily x", CrontabOptions{Format: "anacron"}, "unknown format"},
		{"@daily x", CrontabOptions{Timezone: "Berlin"}, "did you mean"},
		{"@daily x", CrontabOptions{Node: "a,b"}, "runs_on.node"},
		{"@daily root x", CrontabOptions{Cron: CronDebian, Format: FormatSystem, User: "me"}, "leave --user out"},
		{"@daily /bin/x now", CrontabOptions{Cron: CronDebian, Format: FormatSystem}, "add the user"},
		{"@daily x", CrontabOptions{Cron: "fcron"}, "unknown cron"},
		{"@daily x", CrontabOptions{Node: "a", EveryNode: true}, "not both"},
		{"@daily root x", CrontabOptions{Cron: CronBusyBox, Format: FormatSystem}, "knows no user column"},
		{"0 0 9 * * mon-fri x", CrontabOptions{Cron: CronSupercronic}, "write all seven"},
		{"@\x00d\x00", userInUTC, "not text"},
		{strings.Repeat("x\n", 60), userInUTC, "and 10 more"},
		{strings.Repeat("#", MaxFileSize+1), userInUTC, "larger than 16 MiB"},
		{"A=" + strings.Repeat("x", 100_000) + strings.Repeat("\n@daily x", 700), userInUTC, "outgrows one task file"},
	} {
		if _, err := Crontab("tab", []byte(c.text), c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q in it", err, c.want)
		}
	}
}

func TestNamesAreReadable(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{
		"test -x /usr/sbin/a || { cd / && run-parts --report /etc/cron.daily; }":  "run-parts-cron.daily",
		"if [ -x /usr/bin/scan ]; then nice -n10 /usr/bin/scan; fi":               "scan",
		"flock -n /tmp/x.lock timeout 90m python3 /srv/sync.py orders >/dev/null": "sync-orders",
		"curl -u me:hunter2 'https://me:hunter2@shop.example/hunter2?k=hunter2'":  "curl-shop.example",
		"PGPASSWORD=hunter2 mysqldump -p hunter2":                                 "mysqldump",
		"/srv/备份.sh": "备份",
		"$RUN":       "",
	} {
		if got := summarize(command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestNamesAreUniqueAndSurviveOtherChanges(t *testing.T) {
	t.Parallel()
	before := names(importText(t, "0 8 * * * /x\n0 9 * * * /x", userInUTC))
	after := names(importText(t, "A=b\n0 7 * * * /x\n# New\n0 9  * * * /x\n0 8 * * * /x\n0 8 * * * /x", userInUTC))
	want := []string{before[1], before[0], before[0] + "-2"}
	if !slices.Equal(after[1:], want) || slices.Contains(want, after[0]) {
		t.Errorf("got %q, want a new name and then %q", after, want)
	}
}

func FuzzCrontab(f *testing.F) {
	for cron := range uint8(len(Crons)) {
		f.Add(fixture(f, "user.crontab"), cron, false)
		f.Add(fixture(f, "system.crontab"), cron, true)
		f.Add("TZ='x'\nA=$${secret:\n0 0 31 2 * a\\%b%c &", cron, false)
		f.Add("* * * * * [ -x a ] && flock -nE9 b -c 'c | grep d &' || exit\n0 0 9 ? * 2 * e cron:run", cron, false)
	}
	f.Fuzz(func(t *testing.T, text string, cron uint8, system bool) {
		options := CrontabOptions{Cron: Crons[int(cron)%len(Crons)], Timezone: "UTC"}
		if system && dialects[options.Cron].vixie {
			options.Format = FormatSystem
		}
		result, err := Crontab("tab", []byte(text), options)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "tab:") {
				t.Errorf("the error names no place: %v", err)
			}
			return
		}
		if faults := (&task.Definitions{Tasks: result.Tasks}).Validate(); len(faults) > 0 {
			t.Errorf("the tasks would not apply: %v", faults)
		}
	})
}

func BenchmarkCrontab(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, "%d %d %d * * cd /srv && ./job.sh %d >> job-$(date +\\%%F).log 2>&1\n",
				i%60, i/60%24, 1+i/1440%28, i)
		}
		b.Run(fmt.Sprint(count, " lines"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				importText(b, text.String(), CrontabOptions{Timezone: "Europe/Berlin"})
			}
		})
	}
}
