package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const threeTasks = "  - name: a\n    command: x\n\n  # note\n  - name: b\n    command: |+\n      - y\n\n  - {name: c, command: z}\n"

var cutFiles = map[string]struct {
	text     string
	inPieces bool
}{
	"plain":             {"tasks:\n" + threeTasks, true},
	"CRLF":              {strings.ReplaceAll("tasks:\n"+threeTasks, "\n", "\r\n"), true},
	"lone CR":           {"tasks:\n  - name: d\r    command: x\n" + threeTasks, true},
	"not indented":      {"# mine\n---\ntasks:\n\n# first\n- name: a\n  command: x\n- name: b\n  command: x\n", true},
	"other sections":    {"x-a: 1\ntasks:\n" + threeTasks + "groups:\n  - name: g\n    limit: 2\n  - name: h\n    limit: 1\n", true},
	"two documents":     {"tasks:\n" + threeTasks + "---\ntasks:\n  - name: d\n    command: x\n  - name: e\n    command: x\n", true},
	"dash in quotes":    {"tasks:\n" + threeTasks + "  - name: d\n    command: \"x\n  - y\"\n", true},
	"invalid task":      {"tasks:\n" + threeTasks + "  - name: a\n", true},
	"section twice":     {"groups: []\ntasks:\n" + threeTasks + "groups: []\n", false},
	"tasks twice":       {"tasks:\n" + threeTasks + "tasks:\n" + threeTasks, false},
	"distant anchor":    {"tasks:\n  - &d {name: d, command: x}\n" + threeTasks + "  - {<<: *d, name: e}\n", false},
	"unknown field":     {"tasks:\n" + threeTasks + "  - nam: d\n", false},
	"unquoted schedule": {"tasks:\n" + threeTasks + "  - name: d\n    schedule: * * * * *\n", false},
}

// checkPieces fails if some way of cutting text reads otherwise than the whole.
// It reports whether any way worked.
func checkPieces(t *testing.T, text []byte) (worked bool) {
	whole, wholeErr := parse("f", text, (*decoder).document)
	for size := range min(len(text), 200) {
		file := parseInPieces("f", text, size)
		if file == nil {
			continue
		}
		worked = true
		if err := file.Explain(file.Validate()); fmt.Sprint(err) != fmt.Sprint(wholeErr) {
			t.Fatalf("pieces of %d bytes give %v, the whole %v", size, err, wholeErr)
		}
		if diff := cmp.Diff(whole, file, cmp.AllowUnexported(File{}, entryLines{}, fieldLine{})); wholeErr == nil && diff != "" {
			t.Fatalf("pieces of %d bytes differ from the whole:\n%s", size, diff)
		}
	}
	return worked
}

func TestPiecesReadAsTheWhole(t *testing.T) {
	t.Parallel()
	for name, c := range cutFiles {
		t.Run(name, func(t *testing.T) {
			if got := checkPieces(t, []byte(c.text)); got != c.inPieces {
				t.Errorf("read in pieces: %t, want %t", got, c.inPieces)
			}
		})
	}
}

func FuzzPieces(f *testing.F) {
	for _, c := range cutFiles {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) { checkPieces(t, text) })
}
