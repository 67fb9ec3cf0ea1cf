package manifest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/tickrun/tickrun/pkg/manifest"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestMarshalIsTidy(t *testing.T) {
	t.Parallel()
	const tidy = `tasks:
  - name: 每日 backup
    tags: [db, "yes"]
    enabled: false
    schedule: "30 2 * * *"
    starts_at: 2027-03-01T09:00:00+08:00
    command: |
      cd /srv

      ./backup
    env:
      MODE: full
      UMASK: "0022"
    timeout: 1h30m
    retries: 2

  - name: sync
    http:
      url: https://example.com/?key=${secret:KEY}

groups:
  - name: reports
    limit: 2
`
	for _, want := range []string{tidy, "tasks: []\n"} {
		got, err := manifest.Marshal(mustParse(t, want).Definitions)
		if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

// roundTrip returns what is lost between writing and reading, in each format.
func roundTrip(want task.Definitions) error {
	for _, marshal := range []func(task.Definitions) ([]byte, error){
		manifest.Marshal,
		func(d task.Definitions) ([]byte, error) {
			d.Tasks = append([]task.Spec{}, d.Tasks...)
			return json.Marshal(d)
		},
	} {
		text, err := marshal(want)
		if err != nil {
			return err
		}
		got, err := manifest.Parse("written", text)
		if err != nil {
			return fmt.Errorf("%w\nin %q", err, text)
		}
		if diff := cmp.Diff(want, got.Definitions, cmpopts.EquateEmpty()); diff != "" {
			return fmt.Errorf("%s\nin %q", diff, text)
		}
	}
	for _, spec := range want.Tasks {
		text, err := manifest.MarshalTask(spec)
		if err != nil {
			return err
		}
		if got, err := manifest.ParseTask("written", text); err != nil || !cmp.Equal(spec, got, cmpopts.EquateEmpty()) {
			return errors.Join(err, fmt.Errorf("%#v came back different from %q", spec, text))
		}
	}
	return nil
}

var nastyText = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"a", "0022", "1.10", "null", "nULL", "~", "yes", "<<", "---", "...", "2027-03-01", "长", "😀", "“a”",
	strings.Repeat("long ", 30),
	" ", " ", "\n", "\n", "\n", "\r", "\t", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff",
	":", ": ", "#", " #", "- ", "?", "!", "&", "*", "@", "%", "|", ">", "'", `"`, `\`, "`", "[", "]", "{", "}", ",", "=",
}), 0, 6), func(parts []string) string { return strings.Join(parts, "") })

func TestAnyValidTaskSurvivesARoundTrip(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := func() string { return nastyText.Draw(t, "text") }
		duration := func() task.Duration {
			return task.Duration(rapid.Int64Range(0, 365*24*int64(time.Hour)).Draw(t, "duration"))
		}
		instant := time.Unix(rapid.Int64Range(1, 1e11).Draw(t, "instant"), 5e8).In(time.FixedZone("", 5*3600+1800))
		var d task.Definitions
		for i := range 10 {
			spec := task.Spec{Name: fmt.Sprint(i), Schedule: "@daily", EndsAt: &instant, Command: "x"}
			for _, change := range []func(*task.Spec){
				func(s *task.Spec) { s.Name = text() + s.Name },
				func(s *task.Spec) { s.Description, s.Command, s.Stdin = text(), text(), text() },
				func(s *task.Spec) { s.Env = map[string]string{"null": text(), "On": text(), "y": text()} },
				func(s *task.Spec) { s.Tags = []string{text()} },
				func(s *task.Spec) { s.After = []string{"parent", text() + "p"} },
				func(s *task.Spec) { s.Dir = text() },
				func(s *task.Spec) { s.RunsOn = map[string]string{"-": text()} },
				func(s *task.Spec) { s.Timeout, s.MaxLateness = duration(), duration() },
				func(s *task.Spec) {
					if i%3 == 0 {
						*s = task.Spec{Name: s.Name, HTTP: &task.HTTP{
							Method: "PUT", URL: "http://a/#b", Body: text(), Headers: map[string]string{"*": "&", "~": ""},
						}}
					}
				},
			} {
				changed := spec
				change(&changed)
				if changed.Validate() == nil {
					spec = changed
				}
			}
			d.Tasks = append(d.Tasks, spec)
		}
		if d.Validate() != nil {
			t.Skip("two names fell together")
		}
		if err := roundTrip(d); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, text := range examples(f) {
		f.Add([]byte(text))
	}
	f.Add([]byte(`[{"name":"a","command":"x\n","env":{"A":1}}]`))
	f.Add([]byte("- &a\n  name: a\n  schedule: */5 * * * *\n  command: >\n   x\n- {<<: *a, name: b}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := manifest.Parse("f", data)
		if err == nil {
			if err := roundTrip(file.Definitions); err != nil {
				t.Fatal(err)
			}
		} else if strings.ContainsAny(err.Error(), "\x00\x1b\r") {
			t.Fatalf("a control character reaches the terminal in %q", err)
		}
	})
}

func BenchmarkTaskFile(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		var d task.Definitions
		for i := range count {
			d.Tasks = append(d.Tasks, task.Spec{
				Name: fmt.Sprint("task-", i), Schedule: fmt.Sprintf("%d %d * * *", i%60, i%24), Timezone: "Europe/Berlin",
				Command: fmt.Sprint("./sync --shop ", i), Env: map[string]string{"MODE": "full"},
				Timeout: task.Duration(time.Minute),
			})
		}
		text, err := manifest.Marshal(d)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint("Parse/", count), func(b *testing.B) {
			for b.Loop() {
				mustParse(b, string(text))
			}
		})
		b.Run(fmt.Sprint("Marshal/", count), func(b *testing.B) {
			for b.Loop() {
				if _, err := manifest.Marshal(d); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
