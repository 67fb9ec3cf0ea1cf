// Package importer turns the jobs of a crontab or of a Yii2 crontab table into
// tasks that mean the same, and a holiday feed into a calendar. It only reads,
// and tells what it cannot carry over.
package importer

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickrun/tickrun/pkg/task"
)

// Timeout is that of every imported task. The old schedulers had none, so it
// is long enough to stop only a job that hangs.
const Timeout = task.Duration(24 * time.Hour)

// MaxFileSize is the largest crontab or feed, in bytes.
const MaxFileSize = 16 << 20

// Result is a finished import. Every task passes Validate, under a name of its own.
type Result struct {
	Tasks   []task.Spec
	Notices []Notice
}

// A Notice is something that the person who imports should know.
type Notice struct {
	Place   string // "FILE:LINE", "TABLE row ID", or the file or table as a whole
	Message string
}

func (n Notice) String() string { return n.Place + ": " + n.Message }

// Faults is the error of an import that has broken lines or rows.
type Faults []Notice

const maxFaultsShown = 50

func (f Faults) Error() string {
	var lines []string
	for _, fault := range f[:min(len(f), maxFaultsShown)] {
		lines = append(lines, fault.String())
	}
	if more := len(f) - maxFaultsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// A report gathers an import's tasks, notices and faults.
type report struct {
	Result
	faults Faults
	taken  map[string]int // how often each name was asked for
}

func (r *report) notice(place, format string, args ...any) {
	r.Notices = append(r.Notices, Notice{place, fmt.Sprintf(format, args...)})
}

func (r *report) fault(place, format string, args ...any) {
	r.faults = append(r.faults, Notice{place, fmt.Sprintf(format, args...)})
}

// valid records the spec's problems as faults, and reports whether it had none.
func (r *report) valid(place string, spec *task.Spec) bool {
	problems := append(spec.Validate(), spec.Misreadings(nil)...)
	for _, problem := range problems {
		r.fault(place, "%s", problem)
	}
	return len(problems) == 0
}

// add takes a task in, once adapt has read its command. If its name is taken, it gets a number.
func (r *report) add(place string, spec task.Spec, adapt func(place string, spec *task.Spec) error) {
	if r.taken == nil {
		r.taken = map[string]int{}
	}
	for wanted := spec.Name; r.taken[spec.Name] > 0; {
		r.taken[wanted]++
		spec.Name = fmt.Sprintf("%s-%d", wanted, r.taken[wanted])
	}
	r.taken[spec.Name] = 1
	// First, as this bounds the command's size.
	if !r.valid(place, &spec) {
		return
	}
	if err := adapt(place, &spec); err != nil {
		r.fault(place, "%v", err)
		return
	}
	r.Tasks = append(r.Tasks, spec)
}

func (r *report) result() (Result, error) {
	if len(r.faults) > 0 {
		return Result{}, r.faults
	}
	if r.Tasks == nil {
		r.Tasks = []task.Spec{} // an array in JSON
	}
	return r.Result, nil
}

// newSpec returns what all tasks of an import have in common.
func newSpec(user, node string) task.Spec {
	spec := task.Spec{User: user, Timeout: Timeout}
	if node != "" {
		spec.RunsOn = map[string]string{"node": node}
	}
	return spec
}

func setSchedule(spec *task.Spec, expr, zone string, startsAt time.Time) {
	spec.Schedule, spec.Timezone = expr, zone
	if !startsAt.IsZero() {
		spec.StartsAt = &startsAt
	}
}

// checkOptions tells a bad option once, and not again for each job.
func checkOptions(spec task.Spec, zone string, startsAt time.Time) error {
	spec.Name, spec.Command = "probe", "true"
	setSchedule(&spec, "@daily", zone, startsAt)
	r := &report{}
	if !r.valid("options", &spec) {
		return r.faults
	}
	return nil
}

func list(numbers []int, separator string) string {
	return strings.Join(strings.Fields(strings.Trim(fmt.Sprint(numbers), "[]")), separator)
}

// decode returns a file's text, with \n for each kind of line end.
func decode(data []byte) (string, error) {
	if len(data) > MaxFileSize {
		return "", fmt.Errorf("the file is larger than %d MiB; split it", MaxFileSize>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil || strings.Contains(text, "\x00") {
		return "", errors.New("the file is not text, or is UTF-16 with no byte order mark; save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// shorten cuts text to at most limit characters.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return string(runes[:limit-1]) + "…"
}
