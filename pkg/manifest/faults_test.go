package manifest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/manifest"
)

// wantFaults expects one fault for each of wants, in order: its start, then
// words of the rest after " ... ".
func wantFaults(t *testing.T, text string, wants ...string) {
	t.Helper()
	file, err := manifest.Parse("f", []byte(text))
	if file != nil || err == nil {
		t.Errorf("accepted %.300q, want %q", text, wants)
		return
	}
	lines := strings.Split(err.Error(), "\n")
	matches := len(lines) == len(wants) && !strings.Contains(err.Error(), "hunter2")
	for i := 0; matches && i < len(wants); i++ {
		start, words, _ := strings.Cut(wants[i], " ... ")
		matches = strings.HasPrefix(lines[i], start) && strings.Contains(lines[i], words)
	}
	if !matches {
		t.Errorf("for %.300q\ngot:\n%v\nwant, and without the password:\n%s", text, err, strings.Join(wants, "\n"))
	}
}

func TestAllFaultsAreToldAtOnce(t *testing.T) {
	t.Parallel()
	wantFaults(t, `tasks:
  - comand: backup
    name: a
    schedule: */5 * * * * # often
    timeout: 20
  - name: b
    schedule: "61 * * * *"
    timezone: Europe/Berln
    command: x
    command: y
  - name: a
    schedule: @every 5s
    retries: many
    retry_delay: 1s
channels:
  - {name: c, type: slack}
`,
		`f:2: task "a": comand: unknown field; did you mean command?`,
		`f:4: task "a": schedule: ... write schedule: "*/5 * * * *"`,
		`f:5: task "a": timeout: 20 has no unit; write 20s, 20m or 20h`,
		`f:7: task "b": schedule: ... 61`,
		`f:8: task "b": timezone: ... Europe/Berln`,
		`f:10: task "b": command: is already given on line 9`,
		`f:11: task "a": command: is missing`,
		`f:11: task "a": name: is used twice`,
		`f:12: task "a": schedule: ... write schedule: "@every 5s"`,
		`f:13: task "a": retries: ... whole number`,
		`f:16: channel "c": url: is missing`)
}

func TestEachFaultOfAFieldHasItsFix(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"cron: '@daily'":                "did you mean schedule?",
		"retryDelay: null":              "did you mean retry_delay?",
		"colour: red":                   "the fields here are name, description, tags",
		"url: http://a":                 `under "http:"`,
		"Name: b":                       "already given on line 2",
		"schedule: “@daily”":            "curly quotes",
		"dir:\u00a0/\n    user: a":      "plain space",
		"// soon\n    user: a":          "start it with #",
		"enabled: maybe":                "true or false",
		"shards: 0":                     "cannot be zero",
		"timeout: 0":                    "not mean unlimited",
		"schedule: * * * * *":           `write schedule: "* * * * *"`,
		"stdin: [a, b]":                 "not a list",
		"stdin: {{ hunter2 }}":          "not fields",
		"stdin: ! grep a":               "drop the !",
		"tags: {a: b}":                  "[a, b]",
		"env: [A=hunter2]":              "NAME: value",
		"env: {A=hunter2}":              "has no value",
		"env: {A: !hunter2 }":           "drop the !",
		"env: {A: &hunter2 }":           "has no value",
		"env: {A: hunter2, A: hunter2}": "already given",
		"<<: text":                      "merges fields only",
		"stdin: *hunter2":               "put text in quotes",
		"stdin: @hunter2":               "needs quotes",
		"stdin: echo a: hunter2":        "whole value in quotes",
		`stdin: "$HOME/run" hunter2`:    "whole value in quotes",
		"stdin: [ -f a ] && b":          "whole value in quotes",
		`stdin: "C:\qtemp"`:             "single quotes",
		"stdin: 'open\n\n\n":            "not closed",
		"stdin:hunter2\n    dir: /":     "a space after it",
		"stdin: \x1b":                   "control characters",
		"stdin: caf\xe9 au lait\n":      "UTF-8",
		"\tdir: /":                      "use spaces",
	} {
		wantFaults(t, "tasks:\n  - name: a\n    command: 'x'\n    "+line, "f:4: ... "+want)
	}
}

func TestTimesNeedAZone(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"2027-03-01 09:00": "write 2027-03-01T09:00:00Z",
		"2027-03-01":       "write 2027-03-01T00:00:00Z",
		"01/02/2027":       "is not a time",
	} {
		wantFaults(t, "- {name: a, command: x, schedule: '@daily', ends_at: "+text+"}", `f:1: task "a": ends_at: ... `+want)
	}
}

func TestFilesOfTheWrongShape(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                            "f: the file is empty",
		"# soon\n---\n":               "f: the file is empty",
		"```yaml\ntasks: []\n```":     "f:1: this is a Markdown code fence",
		"{}":                          "f:1: nothing is defined",
		"null":                        "f:1: this is not a task file",
		"tasks:\n":                    "f:1: tasks: has nothing under it",
		"tasks:\n  name: a":           "f:2: tasks: must be a list",
		"tasks: [backup]":             "f:1: task number 1: must hold fields",
		"task: []":                    "f:1: task: unknown field; did you mean tasks?",
		"name: a\ncommand: x":         "f:1: name is a field of a task",
		"base: &b {}\ntasks: []":      "f:1: ... start the name with x-",
		"0 2 * * * backup":            "f:1: ... taskctl import crontab",
		`[{"name": "caf\udce9"}]`:     "f:1: ... not valid UTF-8",
		"tasks:\n\t- name: a":         "f:2: ... use spaces",
		"- {name: a, http: http://a}": `f:1: task "a": http: must hold fields, such as "url: `,
		"[\n{\"name\": \"a\",\n\"comand\": \"x\"}]": `f:3: task "a": comand:`,
	} {
		wantFaults(t, text, want)
	}
}

func TestListOfSchedulesIsToldToUseASemicolon(t *testing.T) {
	t.Parallel()
	wantFaults(t, `- {name: a, command: x, schedule: ["@daily", "@weekly"]}`, "f:1: ... join several with a semicolon")
}

func TestLimitsOfSizeNestingAndExpansion(t *testing.T) {
	t.Parallel()
	wantFaults(t, strings.Repeat("#", manifest.MaxFileSize+1), "f: ... larger than 64 MiB")
	wantFaults(t, "tasks: ["+strings.Repeat("a,", 10_000_000)+"]", "f: ... more than 3000000 lines or commas")
	wantFaults(t, strings.Repeat("[", 100_000), "f:1: nested more than 32")
	wantFaults(t, strings.Repeat("[", 99)+strings.Repeat("]", 99), "f:1: nested more than 32")
	wantFaults(t, "- &a {name: a, command: x, <<: *a}", "f:1: ... merges itself")

	laughs := "x-0: &m0 {command: x}\n"
	for i := range 20 {
		laughs += fmt.Sprintf("x-%d: &m%[1]d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*m%d,", i), 9))
	}
	wantFaults(t, laughs+"tasks: [*m20]", "f: ... aliases repeat too much")
	wide := "x-a: &a {stdin: " + strings.Repeat("x", 1<<16) + "}\ntasks: [" + strings.Repeat("*a,", 10_000) + "]"
	wantFaults(t, wide, "f:1: ... aliases repeat too much")
}

func TestALongListOfFaultsIsCutShort(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{"- {name: a, comand: x}\n", "- {name: a}\n"} {
		_, err := manifest.Parse("f", []byte(strings.Repeat(entry, 500)))
		list, ok := errors.AsType[*manifest.Error](err)
		if !ok || len(list.Faults) != 100 || !strings.HasSuffix(err.Error(), "fix these 100 first") {
			t.Errorf("got %.300v", err)
		}
	}
}

func TestParseTaskWantsExactlyOne(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                  "f: the file is empty",
		"name: a\ncommand: x\ntimeout: 5":   `f:3: task "a": timeout: 5 has no unit`,
		"name: a\ncommand: x\n---\nname: b": "f:4: a second document",
	} {
		if _, err := manifest.ParseTask("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
