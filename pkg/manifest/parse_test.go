package manifest_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tickrun/tickrun/pkg/manifest"
	"github.com/tickrun/tickrun/pkg/task"
)

func mustParse(t testing.TB, text string) *manifest.File {
	t.Helper()
	file, err := manifest.Parse("tasks.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%.2000s", err, text)
	}
	return file
}

func wantTasks(t *testing.T, text string, want ...task.Spec) {
	t.Helper()
	if diff := cmp.Diff(want, mustParse(t, text).Tasks); diff != "" {
		t.Errorf("%s\nin:\n%s", diff, text)
	}
}

func TestScalarsKeepTheirText(t *testing.T) {
	t.Parallel()
	wantTasks(t, `
- name: 007
  description: null
  group: ~
  command: true
  dir: ~
  env: {UMASK: 0022, DEBUG: true, VERSION: 1.10, NO: no, NIL: null, HOME: ~, DAY: 2027-03-01, EMPTY: "", TAG: !!str 1e3}
`, task.Spec{Name: "007", Command: "true", Dir: "~", Env: map[string]string{
		"UMASK": "0022", "DEBUG": "true", "VERSION": "1.10", "NO": "no", "NIL": "null", "HOME": "~",
		"DAY": "2027-03-01", "EMPTY": "", "TAG": "1e3",
	}})
}

func TestLooseSpellingsMeanTheSame(t *testing.T) {
	t.Parallel()
	wantTasks(t, `
Tasks:
- NAME: Sync
  Enabled: Off
  tags: Shop
  HTTP: {Method: post, URL: "http://a/B", headers: {x-Key: V}}
  timeout: 1H
  retries: "08"
  retry_on: Timed_Out
  overlap: QUEUE
`, task.Spec{
		Name: "Sync", Enabled: new(false), Tags: []string{"Shop"},
		HTTP:    &task.HTTP{Method: "POST", URL: "http://a/B", Headers: map[string]string{"x-Key": "V"}},
		Timeout: task.Duration(time.Hour), Retries: 8, RetryOn: []task.Outcome{task.TimedOut}, Overlap: task.OverlapQueue,
	})
}

func TestSpellingsOfOneInstant(t *testing.T) {
	t.Parallel()
	nine := time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)
	want := task.Spec{Name: "a", Command: "x", Schedule: "@daily", StartsAt: &nine}
	for _, text := range []string{
		"2027-03-01T09:00:00Z", "2027-03-01t09:00z", "2027-03-01 17:00:00 +08:00",
		"2027-03-01 09:00 UTC", "2027-03-01T04:00:00-0500",
	} {
		wantTasks(t, "- name: a\n  command: x\n  schedule: '@daily'\n  starts_at: "+text, want)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	want := task.Spec{Name: "备份", Command: "a\nb\n"}
	for _, clean := range []string{
		"tasks:\n  - name: 备份\n    command: |\n      a\n      b\n",
		"[\n\t{\"name\": \"备份\",\n\t\"command\": \"a\\nb\\n\"}\n]",
	} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		windows := strings.ReplaceAll(clean, "\n", "\r\n")
		for _, text := range []string{clean, wide, "\ufeff" + clean, windows, "\n\n" + clean + "\n\n"} {
			wantTasks(t, text, want)
		}
	}
}

func TestOwnFieldsOverrideMergedOnes(t *testing.T) {
	t.Parallel()
	wantTasks(t, `
x-base: &base {dir: /base, user: www, env: &env {A: a, B: b}}
x-more: &more {<<: *base, dir: /more, shell: bash}
tasks:
  - {name: one, command: &run go, Shell: zsh, <<: [*more, *base]}
  - {<<: *base, name: two, command: *run, user: null, env: {<<: *env, B: own}}
`,
		task.Spec{
			Name: "one", Command: "go", Dir: "/more", User: "www", Shell: "zsh", Env: map[string]string{"A": "a", "B": "b"},
		},
		task.Spec{Name: "two", Command: "go", Dir: "/base", Env: map[string]string{"A": "a", "B": "own"}})
}

func TestDocumentsAreJoined(t *testing.T) {
	t.Parallel()
	wantTasks(t, "---\ntasks: [{name: a, command: x}]\n---\n# nothing\n---\n- {name: b, command: y}\n---\n",
		task.Spec{Name: "a", Command: "x"}, task.Spec{Name: "b", Command: "y"})
}

func TestJSONThatIsNotYAML(t *testing.T) {
	t.Parallel()
	wantTasks(t, `{"tasks":[{"name":"\ud83d\ude00","command":"a\/`+"\x7f\u0085"+
		`","retries":2.0,"enabled":true,"http":null}]}`,
		task.Spec{Name: "😀", Command: "a/\x7f\u0085", Retries: 2, Enabled: new(true)})
}

func TestNoTasksMustBeSaid(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"tasks: []", "[]", "groups: [{name: g, limit: 2}]"} {
		wantTasks(t, text)
	}
}

func TestFaultsFromElsewhereGetTheirLines(t *testing.T) {
	t.Parallel()
	file := mustParse(t, "tasks:\n- name: a\n  command: x\n"+
		"- name: b\n  after: [gone]\n  http:\n    url: http://a\n    headers:\n      A.B: c\n")
	for field, want := range map[string]int{
		"after": 5, "after_failure": 4, "http.method": 6, "http.url": 7, "http.headers.A.B": 9, "": 4,
	} {
		if got := file.Locate(task.SectionTasks, 1, field); got != want {
			t.Errorf("%q is on line %d, want %d", field, got, want)
		}
	}
	err := file.Explain([]task.Fault{
		{Section: task.SectionTasks, Index: 1, Name: "b", Problem: task.Problem{Field: "after", Message: "unknown"}},
		{Section: task.SectionTasks, Index: 9, Name: "z", Problem: task.Problem{Message: "is in use"}},
	})
	want := "tasks.yaml: task \"z\": is in use\ntasks.yaml:5: task \"b\": after: unknown"
	if err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func examples(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob("../../examples/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	var texts []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(data))
	}
	return texts
}

func TestExamplesNameOnlyWhatTheyDefine(t *testing.T) {
	t.Parallel()
	for _, text := range examples(t) {
		file := mustParse(t, text)
		defined := map[string]bool{}
		for _, s := range file.Tasks {
			defined[s.Name] = true
		}
		for _, c := range file.Channels {
			defined[c.Name] = true
		}
		for _, s := range file.Tasks {
			for _, name := range slices.Concat(s.After, s.AfterFailure, s.Notify) {
				if !defined[name] {
					t.Errorf("%s names %q", s.Name, name)
				}
			}
		}
	}
}
