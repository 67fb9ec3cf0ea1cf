package console

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

// editorForm is a draft as the editor's template needs it.
type editorForm struct {
	Name, Version string // empty for a new task
	Base          string
	Kind          task.Kind
	Warning       string
	Sections      []formSection
	Preview       schedulePreview
}

// Kinds lists the choices of kind.
func (editorForm) Kinds() []task.Kind { return task.Kinds() }

type formSection struct {
	Title  string // empty for the one that is never folded away
	Inputs []input
	Open   bool // something in it needs attention
	Set    int  // how many of its fields have a value
}

type input struct {
	field
	Text     string
	Problems []string
	Fixed    bool
}

// Has reports whether an option is chosen.
func (i input) Has(value string) bool { return slices.Contains(strings.Split(i.Text, "\n"), value) }

// Rows is the height of a text area.
func (i input) Rows() int { return min(strings.Count(i.Text, "\n")+2, 16) }

func (v *visit) editor() error {
	if v.name == "" {
		return v.renderEditor(http.StatusOK, newDraft(task.Spec{}), editorForm{}, nil)
	}
	t, err := v.service.GetTask(v.ctx, v.caller, v.name)
	if err != nil {
		return err
	}
	return v.renderEditor(http.StatusOK, newDraft(t.Spec), editorForm{Name: v.name, Version: versionOf(t)}, nil)
}

func versionOf(t api.Task) string { return strconv.FormatInt(t.Version, 10) }

// save shows the form again after any failure, so that nothing typed is lost.
func (v *visit) save() error {
	d, err := readDraft(v.r.PostForm)
	if err != nil {
		return err
	}
	form := editorForm{Name: v.name, Version: v.field("version")}
	form.Warning = "Nothing was saved. Correct the marked fields."
	spec, problems := d.spec()
	if len(problems) > 0 {
		return v.renderEditor(http.StatusUnprocessableEntity, d, form, withOthers(problems, spec.Validate()))
	}
	if v.name == "" {
		_, err = v.service.CreateTask(v.ctx, v.caller, spec)
	} else {
		_, err = v.service.PutTask(v.ctx, v.caller, v.name, api.PutTaskParams{IfMatch: form.Version}, spec)
	}
	if err == nil {
		return v.conclude(taskPath(spec.Name), "Saved.", nil)
	}

	problem := v.service.Explain(v.ctx, err)
	switch problem.Status {
	case http.StatusUnprocessableEntity:
		for _, f := range problem.Faults {
			problems = append(problems, task.Problem{Field: f.Field, Message: f.Message})
		}
	case http.StatusConflict:
		problems = []task.Problem{{Field: "name", Message: problem.Detail}}
	case http.StatusPreconditionFailed:
		form, problems = v.catchUp(d, form)
	default:
		form.Warning = sentence(problem.Detail)
	}
	return v.renderEditor(problem.Status, d, form, problems)
}

// withOthers adds the problems of those fields that have none yet.
func withOthers(problems, others []task.Problem) []task.Problem {
	return append(problems, slices.DeleteFunc(others, func(other task.Problem) bool {
		return slices.ContainsFunc(problems, func(p task.Problem) bool { return p.Field == other.Field })
	})...)
}

// catchUp prepares a second try after someone else got there first.
func (v *visit) catchUp(d *draft, form editorForm) (editorForm, []task.Problem) {
	current, err := v.service.GetTask(v.ctx, v.caller, v.name)
	if err != nil {
		problem := v.service.Explain(v.ctx, err)
		if problem.Status == http.StatusNotFound {
			return editorForm{Warning: "Someone deleted this task while you were editing, so nothing was saved. " +
				"You can create it again from this form."}, nil
		}
		form.Warning = sentence(problem.Detail)
		return form, nil
	}
	changed, clashes := d.rebase(current.Spec)
	what := ""
	if len(changed) > 0 {
		what = " (" + strings.Join(changed, ", ") + ")"
	}
	form.Version = versionOf(current)
	form.Warning = "Someone else changed this task while you were editing" + what + ", so nothing was saved. " +
		"The form now has their changes and yours: check it, and save again."
	return form, clashes
}

func (v *visit) renderEditor(status int, d *draft, form editorForm, problems []task.Problem) error {
	base, err := json.Marshal(d.base)
	if err != nil {
		return err
	}
	form.Base, form.Kind = string(base), d.kind
	for _, topic := range task.Topics {
		var shown formSection
		if topic != task.TopicBasics {
			shown.Title = string(topic)
		}
		for _, f := range editorFields {
			if f.Topic != topic {
				continue
			}
			in := input{field: f, Text: d.text(f), Fixed: f.Path == "name" && form.Name != ""}
			in.Problems, problems = takeProblems(f, problems)
			if in.Text != "" {
				shown.Set++
			}
			shown.Inputs = append(shown.Inputs, in)
			shown.Open = shown.Open || len(in.Problems) > 0
		}
		form.Sections = append(form.Sections, shown)
	}
	for _, p := range problems { // of no one field
		form.Warning += " " + sentence(p.String())
	}
	form.Preview = v.previewOf(d.text)
	title := "New task"
	if form.Name != "" {
		title = "Edit " + form.Name
	}
	return v.render(status, "editor", page{Title: title, Section: "tasks", Data: form})
}

// takeProblems separates a field's problems, its entries' included, from the rest.
func takeProblems(f field, problems []task.Problem) (messages []string, rest []task.Problem) {
	for _, p := range problems {
		if entry, ok := strings.CutPrefix(p.Field, f.Path+"."); ok {
			messages = append(messages, entry+": "+p.Message+".")
		} else if p.Field == f.Path {
			messages = append(messages, sentence(p.Message))
		} else {
			rest = append(rest, p)
		}
	}
	return messages, rest
}

type schedulePreview struct {
	api.SchedulePreview
	Problem  string
	Disabled bool
}

// previewFields are those that decide a task's slots. console.js has the same list.
var previewFields = []string{
	"name", "enabled", "schedule", "timezone", "calendar", "on_day_off", "starts_at", "ends_at",
}

func (v *visit) previewOf(text func(field) string) (p schedulePreview) {
	var spec task.Spec
	for _, f := range editorFields {
		if !slices.Contains(previewFields, f.Path) {
			continue
		}
		if err := f.read(&spec, text(f)); err != nil {
			return schedulePreview{Problem: sentence(f.Label + ": " + err.Error())}
		}
	}
	if spec.Schedule == "" {
		return p
	}
	var err error
	p.Disabled = !spec.IsEnabled()
	p.SchedulePreview, err = v.service.PreviewSchedule(v.ctx, v.caller, api.PreviewOf(&spec, nil, slotsShown))
	if err != nil {
		p.Problem = sentence(v.service.Explain(v.ctx, err).Detail)
	}
	return p
}

func (v *visit) preview() error {
	preview := v.previewOf(func(f field) string { return v.field(f.Path) })
	return v.write(http.StatusOK, v.template("editor").Lookup("preview"), preview)
}
