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
	kind  task.Kind
	typed map[string]string // by path
}

func newDraft(base task.Spec) *draft {
	return &draft{base: base, kind: base.Kind(), typed: map[string]string{}}
}

func readDraft(form url.Values) (*draft, error) {
	var base task.Spec
	kind, isKind := task.KindNamed(form.Get("kind"))
	if json.Unmarshal([]byte(form.Get("base")), &base) != nil || !isKind {
		return nil, badRequest("the form is incomplete; open the editor again")
	}
	d := newDraft(base)
	d.kind = kind
	for _, f := range editorFields {
		text := f.throughBrowser(strings.Join(form[f.Path], "\n"))
		if text != f.throughBrowser(f.show(&base)) {
			d.typed[f.Path] = text
		}
	}
	return d, nil
}

// throughBrowser drops the differences that a control does not keep.
func (f field) throughBrowser(text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	switch f.Control {
	case lineControl, codeControl:
		return strings.ReplaceAll(text, "\n", "")
	case boxesControl:
		return strings.Join(slices.Sorted(strings.SplitSeq(text, "\n")), "\n")
	}
	return text
}

// text is what a field's control holds.
func (d *draft) text(f field) string {
	if text, ok := d.typed[f.Path]; ok {
		return text
	}
	return f.show(&d.base)
}

// spec returns the edited definition, and the texts that could not be parsed.
func (d *draft) spec() (_ task.Spec, problems []task.Problem) {
	s := d.base
	s.SetKind(d.kind)
	for _, f := range editorFields {
		text, changed := d.typed[f.Path]
		if !changed || !f.IsFor(d.kind) {
			continue
		}
		if err := f.read(&s, text); err != nil {
			problems = append(problems, task.Problem{Field: f.Path, Message: err.Error()})
		}
	}
	// Validation would miss a command, whichever kind was chosen.
	if !s.HasKind() && problems == nil {
		main := d.kind.MainField()
		problems = []task.Problem{{Field: main.Path, Message: "is missing or empty; give one such as " + main.Example}}
	}
	s.Normalize()
	return s, problems
}

// rebase moves the edit onto a definition that someone else saved meanwhile. It
// returns the labels of the fields that they changed, and a problem for each
// that this edit would overwrite.
func (d *draft) rebase(theirs task.Spec) (changed []string, clashes []task.Problem) {
	for _, f := range editorFields {
		text := f.show(&theirs)
		if text == f.show(&d.base) {
			continue
		}
		changed = append(changed, f.Label)
		if mine, ok := d.typed[f.Path]; ok && mine != f.throughBrowser(text) {
			message := "was changed meanwhile to " + task.Quote(text) + "; saving replaces that with yours"
			clashes = append(clashes, task.Problem{Field: f.Path, Message: message})
		}
	}
	if d.kind == d.base.Kind() && !d.editsKind() {
		d.kind = theirs.Kind()
	}
	d.base = theirs
	return changed, clashes
}

// editsKind reports whether a field that depends on the kind was changed.
func (d *draft) editsKind() bool {
	for _, f := range editorFields {
		if _, ok := d.typed[f.Path]; ok && f.IsFor(d.kind) && len(f.NotFor()) > 0 {
			return true
		}
	}
	return false
}
