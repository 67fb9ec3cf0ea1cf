package task

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tickrun/tickrun/pkg/secret"
)

var referringFields = sync.OnceValue(func() []*Field {
	return slices.DeleteFunc(slices.Clone(Fields()), func(f *Field) bool { return !f.References })
})

// referringTexts yields the texts that may hold references, with their paths.
func (s *Spec) referringTexts() iter.Seq2[string, string] {
	return func(yield func(path, text string) bool) {
		for _, f := range referringFields() {
			value := f.Value(s)
			if f.Shape == ShapeOne {
				if secret.MayRefer(value.String()) && !yield(f.Path, value.String()) {
					return
				}
				continue
			}
			for name, text := range value.Interface().(map[string]string) {
				if secret.MayRefer(text) && !yield(f.Path+"."+name, text) {
					return
				}
			}
		}
	}
}

// References yields the definition's references of one kind, with their paths.
func (s *Spec) References(kind secret.Kind) iter.Seq2[string, secret.Piece] {
	return func(yield func(string, secret.Piece) bool) {
		for path, text := range s.referringTexts() {
			for _, reference := range secret.References(text) {
				if reference.Kind == kind && !yield(path, reference) {
					return
				}
			}
		}
	}
}

// Uses reports whether the definition has a reference of this kind.
func (s *Spec) Uses(kind secret.Kind) bool {
	for range s.References(kind) {
		return true
	}
	return false
}

func (s *Spec) hasDates() bool { return s.Uses(secret.Slot) }

// valueReferences checks the references that are not to secrets. Whether an
// ancestor has an output is for UnclearOutputs to say.
func (v *validator) valueReferences(s *Spec) {
	before := len(v.problems)
	defer v.sortFrom(before)
	declared := secret.Lookup(func(reference secret.Piece) (string, error) { return "", s.declares(reference) })
	for path, text := range s.referringTexts() {
		_, err := declared.Text(text)
		if err != nil && secret.Check(text) == nil { // or the field has told of it
			v.add(path, "%v", err)
		}
	}
	if len(v.problems) == 0 {
		v.problems = s.tryRequest(s.WithDefaults(nil))
	}
	v.noValueIn(s, "command", s.Command)
	v.noValueIn(s, "dir", s.Dir)
	v.noValueIn(s, "stdin", s.Stdin)
}

// declares says why a reference can have no value in this task.
func (s *Spec) declares(reference secret.Piece) error {
	var why string
	switch {
	case reference.Kind == secret.Param && s.Param(reference.Name) == nil:
		why = "names no parameter; declare it under params"
	case reference.Kind == secret.Shard && s.Shards == 0:
		why = "means nothing without shards; add that"
	case reference.Kind == secret.Output && len(s.After)+len(s.AfterFailure) == 0:
		why = "means nothing without after; name the task that gives it there"
	case reference.Kind == secret.Output && s.Schedule != "":
		why = "would have no value in a scheduled run; remove schedule"
	default:
		return nil
	}
	return fmt.Errorf("%[1]s %[2]s, or write $%[1]s for the literal text", reference.Text, why)
}

var setsSlot = regexp.MustCompile(`\bslot=|\b(for|read)\b[^;\n$]*\bslot\b`)

// noValueIn refuses a reference that would silently stay as it is. A shell has
// variables of the same look, so it takes only those that must be meant for Tickrun.
func (v *validator) noValueIn(s *Spec, path, text string) {
	for _, reference := range secret.References(text) {
		isMeant := reference.IsValue() && s.declares(reference) == nil
		if reference.Text == "${slot}" {
			_, inEnv := s.Env["slot"]
			isMeant = path == "command" && !inEnv && !setsSlot.MatchString(text)
		}
		if isMeant {
			v.add(path, "%s is not resolved here; put the reference in env and use that variable in the command",
				reference.Text)
			return
		}
	}
}

// tryRequest finds the values that cannot stand where the request puts them.
// What is not known yet counts as a number.
func (s *Spec) tryRequest(values map[string]string) []Problem {
	if s.HTTP == nil {
		return nil
	}
	lookup := secret.Lookup(func(reference secret.Piece) (string, error) {
		value, known := values[reference.Name]
		switch {
		case reference.Kind == secret.Param && known:
			return value, nil
		case reference.Kind == secret.Slot:
			return reference.SlotText(time.Date(2027, time.December, 31, 23, 59, 59, 0, time.UTC)), nil
		}
		return "1", nil
	})
	var v validator
	note := func(path string, err error) {
		if err != nil {
			v.add(path, "%v", err)
		}
	}
	address := s.HTTP.URL
	if strings.HasPrefix(address, "${secret:") {
		address = "https://" + address
	}
	_, err := lookup.URL(address)
	note("http.url", err)
	var contentType string
	for name, text := range s.HTTP.Headers {
		value, err := lookup.Header(name, text)
		note("http.headers."+name, err)
		if strings.EqualFold(name, "Content-Type") {
			contentType = value
		}
	}
	if secret.MayRefer(s.HTTP.Body) {
		_, _, err = lookup.Body(s.HTTP.Body, contentType)
		note("http.body", err)
	}
	return v.problems
}

// withoutValues leaves only the references to secrets, so that a URL can be judged.
func withoutValues(text string) string {
	for _, reference := range secret.References(text) {
		if reference.IsValue() {
			text = strings.ReplaceAll(text, reference.Text, "1")
		}
	}
	return text
}

// UnclearOutput is a reference that not exactly one of a task's ancestors answers.
type UnclearOutput struct {
	Path      string
	Reference secret.Piece
	Givers    []string // the ancestors that declare it
}

// UnclearOutputs checks the task's references to outputs, for each way in which
// it can start. Its ancestors are looked up in specs.
func (s *Spec) UnclearOutputs(specs map[string]*Spec) (unclear []UnclearOutput) {
	if !s.Uses(secret.Output) {
		return nil
	}
	parentsOf := func(name string) []string { return cmp.Or(specs[name], &Spec{}).Parents() }
	var ways [][]string
	if len(s.After) > 0 {
		ways = append(ways, Reach(s.After, parentsOf))
	}
	for _, failed := range s.AfterFailure { // a failed run passes on only what it was given
		ways = append(ways, Reach(parentsOf(failed), parentsOf))
	}
	for path, reference := range s.References(secret.Output) {
		for _, ancestors := range ways {
			givers := slices.DeleteFunc(slices.Clone(ancestors), func(name string) bool {
				return specs[name] == nil || !slices.Contains(specs[name].Outputs, reference.Name)
			})
			if len(givers) != 1 {
				unclear = append(unclear, UnclearOutput{path, reference, givers})
				break
			}
		}
	}
	slices.SortStableFunc(unclear, func(a, b UnclearOutput) int { return strings.Compare(a.Path, b.Path) })
	return unclear
}

// Message gives the cause and the fix.
func (u UnclearOutput) Message() string {
	if len(u.Givers) == 0 {
		return fmt.Sprintf("%s is an output of no task that succeeds before it; add %s to the outputs of one, "+
			"or correct the name", u.Reference.Text, u.Reference.Name)
	}
	return fmt.Sprintf("%s is an output of both %s and %s; rename it in one of them",
		u.Reference.Text, Quote(u.Givers[0]), Quote(u.Givers[1]))
}

// Reach lists these names and all that next leads to from them, each once, nearest first.
func Reach(names []string, next func(name string) []string) (reached []string) {
	seen := map[string]bool{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name] = true
			reached, queue = append(reached, name), append(queue, next(name)...)
		}
	}
	return reached
}
