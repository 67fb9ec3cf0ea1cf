package console

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tickrun/tickrun/pkg/task"
)

// draft is an edit in progress: the definition that it began from, and the text
// of the controls that were changed. Only those are parsed, so every other field
// keeps its exact bytes, whatever a browser does to text on its way through.
type draft struct {
	base  task.Spec
	kind  string
	typed map[string]string // by path
}

func newDraft(base task.Spec) *draft {
	return &draft{base: base, kind: kindOf(base), typed: map[string]string{}}
}

func kindOf(s task.Spec) string {
	if s.HTTP != nil {
		return httpKind
	}
	return commandKind
}

func readDraft(form url.Values) (*draft, error) {
	var base task.Spec
	if json.Unmarshal([]byte(form.Get("base")), &base) != nil || form.Get("kind") != commandKind && form.Get("kind") != httpKind {
		return nil, badRequest("the form is incomplete; open the editor again")
	}
	d := newDraft(base)
	d.kind = form.Get("kind")
	for f := range eachField {
		if text := f.throughBrowser(strings.Join(form[f.Path], "\n")); text != f.throughBrowser(f.show(widen(base))) {
			d.typed[f.Path] = text
		}
	}
	return d, nil
}

// throughBrowser drops the differences that a control does not keep.
func (f *field) throughBrowser(text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	switch f.Control {
	case lineControl, codeControl:
		return strings.ReplaceAll(text, "\n", "")
	case boxesControl:
		return strings.Join(slices.Sorted(strings.SplitSeq(text, "\n")), "\n")
	}
	return text
}

// widen returns a copy that has room for the fields of both executors.
func widen(s task.Spec) *task.Spec {
	var request task.HTTP
	if s.HTTP != nil {
		request = *s.HTTP
	}
	s.HTTP = &request
	return &s
}

// text is what a field's control holds.
func (d *draft) text(f *field) string {
	if text, ok := d.typed[f.Path]; ok {
		return text
	}
	return f.show(widen(d.base))
}

// spec returns the edited definition, and the texts that could not be parsed.
func (d *draft) spec() (_ task.Spec, problems []task.Problem) {
	s := widen(d.base)
	for f := range eachField {
		text, changed := d.typed[f.Path]
		if f.Kind != "" && f.Kind != d.kind {
			text, changed = "", true
		}
		if !changed {
			continue
		}
		if err := f.read(s, text); err != nil {
			problems = append(problems, task.Problem{Field: f.Path, Message: err.Error()})
		}
	}
	if d.kind == commandKind {
		s.HTTP = nil
	}
	return *s, problems
}

// rebase moves the edit onto a definition that someone else saved meanwhile. It
// returns the labels of the fields that they changed, and a problem for each
// that this edit would overwrite.
func (d *draft) rebase(theirs task.Spec) (changed []string, clashes []task.Problem) {
	for f := range eachField {
		text := f.show(widen(theirs))
		if text == f.show(widen(d.base)) {
			continue
		}
		changed = append(changed, f.Label)
		if mine, ok := d.typed[f.Path]; ok && mine != f.throughBrowser(text) {
			clashes = append(clashes, task.Problem{Field: f.Path, Message: "was changed meanwhile to " + task.Quote(text) + "; saving replaces that with yours"})
		}
	}
	if d.kind == kindOf(d.base) && !d.editsExecutor() {
		d.kind = kindOf(theirs)
	}
	d.base = theirs
	return changed, clashes
}

func (d *draft) editsExecutor() bool {
	for f := range eachField {
		if _, ok := d.typed[f.Path]; ok && f.Kind == d.kind {
			return true
		}
	}
	return false
}
