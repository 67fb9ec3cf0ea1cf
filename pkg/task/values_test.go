package task

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
)

// specWith reads a definition's members, in JSON with ' for ".
func specWith(t *testing.T, members string) *Spec {
	t.Helper()
	s := &Spec{Name: "job"}
	if err := json.Unmarshal([]byte("{"+strings.ReplaceAll(members, "'", `"`)+"}"), s); err != nil {
		t.Fatal(err)
	}
	if !s.HasKind() {
		s.Command = "true"
	}
	return s
}

func TestValuesAndReferencesAreValidated(t *testing.T) {
	const a = `'params': [{'name': 'A'}], `
	for members, want := range map[string]string{
		`'params': [{'name': 'PATH'}]`:                                      "steers a shell",
		`'params': [{'name': 'LD_PRELOAD'}]`:                                "steers a shell",
		`'params': [{'name': 'BASH_ENV'}]`:                                  "steers a shell",
		`'params': [{'name': 'TICKRUN_OUTPUT'}]`:                            "reserved",
		`'params': [{'name': 'A=B'}]`:                                       "only ASCII letters",
		`'params': [{'name': '1A'}]`:                                        "start with a letter",
		`'params': [{'default': ''}]`:                                       "missing or empty",
		`'params': [{'name': 'A'}, {'name': 'A'}]`:                          "A twice",
		`'params': [{'name': 'A', 'pattern': '('}]`:                         "not a regular expression",
		`'params': [{'name': 'A', 'pattern': '1', 'default': '11'}]`:        "the default of A cannot be",
		`'params': [{'name': 'A', 'pattern': '1', 'choices': ['2']}]`:       "a choice of A cannot be",
		`'params': [{'name': 'A', 'default': '${slot:%F}'}]`:                "stays text",
		a + `'schedule': '@daily'`:                                          "has no default",
		a + `'after_failure': ['b']`:                                        "has no default",
		a + `'env': {'A': '1'}`:                                             "in env too",
		a + `'env': {'B': '${param:B}'}`:                                    "env.B: ${param:B} names no parameter",
		a + `'command': 'echo ${param:A}'`:                                  "command: ${param:A} is not resolved here",
		a + `'stdin': '${param:A}'`:                                         "stdin: ${param:A} is not resolved here",
		a + `'http': {'url': 'http://${param:A}.example/'}`:                 "may not choose the host",
		a + `'http': {'url': '${secret:BASE}${param:A}'}`:                   "may not choose the host",
		a + `'http': {'url': '${secret:BASE}/${param:A}'}`:                  "",
		`'http': {'url': 'http://h/?at=${slot-1d:%F %T}'}`:                  "",
		`'http': {'url': 'http://h', 'headers': {'A': '${slot:%n}'}}`:       "no header can carry",
		`'env': {'A': '${shard}'}`:                                          "write $${shard} for the literal text",
		`'env': {'A': '$${shard}'}`:                                         "",
		`'env': {'A': '${slot-1x}'}`:                                        "malformed slot",
		`'env': {'A': '${secret:}'}`:                                        "malformed secret",
		`'env': {'A': '${slot}'}, 'timezone': 'Asia/Shanghai'`:              "",
		`'env': {'A': '${output:A}'}`:                                       "without after",
		`'env': {'A': '${output:A}'}, 'after': ['b'], 'schedule': '@daily'`: "no value in a scheduled run",
		`'command': 'date -d ${slot}'`:                                      "not resolved here",
		`'command': 'echo ${slot-1d:%F}'`:                                   "not resolved here",
		`'command': 'for slot in 1 2; do echo ${slot} ${shard}; done'`:      "",
		`'outputs': ['A'], 'shards': 2`:                                     "cannot be used with shards",
		`'outputs': ['A'], 'every_node': true`:                              "cannot be used with every_node",
		`'outputs': ['A B']`:                                                "only ASCII letters",
	} {
		problems := specWith(t, members).Validate()
		if len(problems) != min(len(want), 1) || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("%s: got %v, want %q", members, problems, want)
		}
	}
}

func TestUnfitValuesAreRefused(t *testing.T) {
	s := specWith(t, `'http': {'url': 'http://h/${param:FILE}', 'headers': {'X-Note': '${param:NOTE}'}}, 'params': [
		{'name': 'WHO', 'pattern': '[0-9]|[0-9]+|all'}, {'name': 'MODE', 'choices': ['a', 'b'], 'default': 'a'},
		{'name': 'FILE', 'default': 'f'}, {'name': 'NOTE', 'default': ''}]`)
	for _, c := range []struct{ name, value, want string }{
		{"WHO", "42", "<nil>"},
		{"WHO", "42x", "must match"},
		{"WHO", "xall", "must match"},
		{"WHO", "42\n", "must match"},
		{"who", "42", `no parameter "who"; the task takes WHO, MODE, FILE or NOTE`},
		{"MODE", "", "give a or b"},
		{"FILE", "..", "another URL"},
		{"NOTE", "a\nb", "no header can carry"},
		{"NOTE", "\x00", "NUL"},
		{"NOTE", "\xff", "UTF-8"},
		{"NOTE", strings.Repeat("a", MaxValueSize), "<nil>"},
		{"NOTE", strings.Repeat("a", MaxValueSize+1), "the limit is 4096"},
	} {
		values := map[string]string{"WHO": "1"}
		values[c.name] = c.value
		if err := s.CheckValues(values); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s=%.20q: got %v, want %q", c.name, c.value, err, c.want)
		}
	}
	if err := s.CheckValues(nil); !strings.Contains(fmt.Sprint(err), "WHO is required") {
		t.Errorf("no value: got %v", err)
	}
}

func TestAnEditNeverTurnsAGivenValueIntoADefault(t *testing.T) {
	edited := specWith(t, `'params': [{'name': 'NEW', 'default': 'all'}]`)
	old := map[string]string{"OLD": "42"}
	if values := edited.valuesOf(&Start{Cause: ByHand, Values: old}); edited.CheckValues(values) == nil {
		t.Errorf("a manual run would start with %v", values)
	}
	values := edited.valuesOf(&Start{Cause: BySchedule, Attempt: 2, Values: old})
	if !maps.Equal(values, map[string]string{"NEW": "all"}) {
		t.Errorf("a scheduled run's retry has %v", values)
	}
}
