// Package manifest reads and writes task files: YAML, or JSON, with the fields
// of task.Definitions.
package manifest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tickrun/tickrun/pkg/task"
)

// MaxFileSize is the size of the largest task file, in bytes.
const MaxFileSize = 64 << 20

// File is a valid task file. Its documents are joined in order.
type File struct {
	task.Definitions
	Size     int // of its text, in bytes
	filename string
	lines    map[string][]entryLines // by section
}

// entryLines says where a task, group or channel and its fields were written.
// It takes a fraction of the memory of the YAML nodes.
type entryLines struct {
	start  int
	fields []fieldLine
}

type fieldLine struct {
	path string
	line int
}

// Parse reads and validates a task file. Its error is an *Error; filename
// serves only to label it.
func Parse(filename string, data []byte) (*File, error) {
	text, fault := readText(data)
	if fault != nil {
		return nil, newError(filename, []Fault{*fault})
	}
	return parse(filename, text, (*decoder).document)
}

// ParseTask reads and validates one task, as MarshalTask writes it.
func ParseTask(filename string, data []byte) (task.Spec, error) {
	text, fault := readText(data)
	if fault != nil {
		return task.Spec{}, newError(filename, []Fault{*fault})
	}
	file, err := parse(filename, text, func(d *decoder, root *yaml.Node) {
		if len(d.file.Tasks) > 0 {
			d.fail(root, "", "a second document starts here; keep one task")
			return
		}
		d.entry(task.SectionTasks, root, reflect.ValueOf(&d.file.Tasks).Elem())
	})
	if err != nil {
		return task.Spec{}, err
	}
	return file.Tasks[0], nil
}

func newFile(filename string, size int) *File {
	return &File{Size: size, filename: filename, lines: map[string][]entryLines{}}
}

func parse(filename string, text []byte, decode func(*decoder, *yaml.Node)) (*File, error) {
	file := newFile(filename, len(text))
	src, fault := load(text)
	if fault != nil {
		return nil, newError(filename, []Fault{*fault})
	}
	d := newDecoder(file, src, len(text))
	for _, root := range src.documents {
		decode(d, root)
	}
	if len(d.faults) == 0 && src.fixedFault != nil {
		d.faults = append(d.faults, *src.fixedFault)
	}
	faults := d.faults
	if !d.gaveUp() {
		file.Normalize()
		faults = append(faults, file.place(slices.DeleteFunc(file.Validate(), d.explains))...)
	}
	if len(faults) > 0 {
		for i := range faults {
			faults[i].Name = file.entryName(faults[i].Section, faults[i].Index)
		}
		return nil, newError(filename, faults)
	}
	return file, nil
}

// Locate returns the line of a field, such as "http.url", of one entry of a
// section. For a field that was not written it returns the line of what would
// hold it, and for an unknown entry 0.
func (f *File) Locate(section string, index int, field string) int {
	if index < 0 || index >= len(f.lines[section]) {
		return 0
	}
	entry := f.lines[section][index]
	best := fieldLine{line: entry.start}
	for _, candidate := range entry.fields {
		if len(candidate.path) > len(best.path) && isWithin(field, candidate.path) {
			best = candidate
		}
	}
	return best.line
}

// isWithin reports whether field is path or a part of it.
func isWithin(field, path string) bool {
	rest, found := strings.CutPrefix(field, path)
	return found && (path == "" || rest == "" || rest[0] == '.')
}

// Explain turns faults that were found in the file's definitions elsewhere,
// as by a server, into an *Error with their lines. It returns nil for none.
func (f *File) Explain(faults []task.Fault) error {
	if len(faults) == 0 {
		return nil
	}
	return newError(f.filename, f.place(faults))
}

func (f *File) place(faults []task.Fault) []Fault {
	placed := make([]Fault, len(faults))
	for i, fault := range faults {
		placed[i] = Fault{f.Locate(fault.Section, fault.Index, fault.Field), fault}
	}
	return placed
}

func (f *File) entryName(section string, index int) string {
	if index < 0 {
		return ""
	}
	return task.Sections[task.SectionIndex(section)].EntryName(&f.Definitions, index)
}

// maxFaults is about as many as anyone reads before fixing some.
const maxFaults = 100

// Fault is something wrong with a file. Its Line is 0 if the file as a whole
// is at fault.
type Fault struct {
	Line int
	task.Fault
}

func fileFault(line int, format string, args ...any) *Fault {
	return &Fault{line, task.Fault{Index: -1, Problem: task.Problem{Message: fmt.Sprintf(format, args...)}}}
}

// Error lists what is wrong with a file, in the order of its lines.
type Error struct {
	Filename string
	Faults   []Fault
	More     bool // the list was cut short
}

func newError(filename string, faults []Fault) *Error {
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	return &Error{filename, faults[:min(len(faults), maxFaults)], len(faults) > maxFaults}
}

// Error gives each fault a line in the form that editors follow.
func (e *Error) Error() string {
	var lines []string
	for _, f := range e.Faults {
		place := e.Filename
		if f.Line > 0 {
			place = fmt.Sprintf("%s:%d", e.Filename, f.Line)
		}
		lines = append(lines, place+": "+f.String())
	}
	if e.More {
		lines = append(lines, fmt.Sprintf("%s: there are more faults; fix these %d first", e.Filename, len(e.Faults)))
	}
	return strings.Join(lines, "\n")
}
