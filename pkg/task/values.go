package task

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/secret"
)

// Limits of a run's parameters, and again of its outputs.
const (
	MaxValues     = 32
	MaxValueSize  = 4 << 10  // bytes
	MaxValuesSize = 16 << 10 // bytes, of all together
)

// Param returns the parameter with this name, or nil.
func (s *Spec) Param(name string) *Param {
	i := slices.IndexFunc(s.Params, func(p Param) bool { return p.Name == name })
	if i < 0 {
		return nil
	}
	return &s.Params[i]
}

// WithDefaults returns the given values, and the defaults of the other parameters.
func (s *Spec) WithDefaults(given map[string]string) map[string]string {
	if len(s.Params) == 0 {
		return given
	}
	values := make(map[string]string, len(s.Params))
	for _, p := range s.Params {
		if p.Default != nil {
			values[p.Name] = *p.Default
		}
	}
	maps.Copy(values, given)
	return values
}

// valuesOf settles a start's values as it is claimed. What a person gave stays,
// even if an edit has made it unfit: the run then fails, and does no other work
// than was asked for. A retry's old defaults give way.
func (s *Spec) valuesOf(start *Start) map[string]string {
	values := s.WithDefaults(start.Values)
	if len(start.Values) > 0 && isRegular(start) && s.CheckValues(values) != nil {
		return s.WithDefaults(nil)
	}
	return values
}

// CheckValues says why the task cannot run with these values and its defaults.
func (s *Spec) CheckValues(given map[string]string) error {
	if len(given)+len(s.Params) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if s.Param(name) == nil {
			return fmt.Errorf("there is no parameter %s; %s", Quote(name), s.declaredParams())
		}
	}
	values := s.WithDefaults(given)
	for _, p := range s.Params {
		value, has := values[p.Name]
		if !has {
			return fmt.Errorf("parameter %[1]s is required; give it with taskctl's --param %[1]s=VALUE, or in the API's params",
				p.Name)
		}
		if err := p.check(value); err != nil {
			return fmt.Errorf("parameter %s %w", p.Name, err)
		}
	}
	if err := checkTotal(values); err != nil {
		return fmt.Errorf("the parameters %w", err)
	}
	if problems := s.tryRequest(values); len(problems) > 0 {
		return errors.New(problems[0].String())
	}
	return nil
}

func (s *Spec) declaredParams() string {
	if len(s.Params) == 0 {
		return "the task declares none under params"
	}
	names := make([]string, len(s.Params))
	for i, p := range s.Params {
		names[i] = p.Name
	}
	return "the task takes " + Either(names)
}

func (p *Param) check(value string) error {
	if err := checkValue(value); err != nil {
		return err
	}
	if len(p.Choices) > 0 && !slices.Contains(p.Choices, value) {
		return fmt.Errorf("cannot be %s; give %s", Quote(value), Either(p.Choices))
	}
	if p.Pattern != "" && !matchesWhole(p.Pattern, value) {
		return fmt.Errorf("cannot be %s; the whole value must match %s", Quote(value), p.Pattern)
	}
	return nil
}

// matchesWhole adds no anchors, which a pattern that ends in \Q would swallow.
func matchesWhole(pattern, text string) bool {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return false
	}
	compiled.Longest()
	return slices.Equal(compiled.FindStringIndex(text), []int{0, len(text)})
}

// checkValue holds a value to what JSON, every database and an environment can carry.
func checkValue(value string) error {
	switch {
	case len(value) > MaxValueSize:
		return fmt.Errorf("has %d bytes, and the limit is %d; pass a file's name instead", len(value), MaxValueSize)
	case strings.ContainsRune(value, 0):
		return errors.New("holds a NUL byte; remove it")
	case !utf8.ValidString(value):
		return ErrNotUTF8
	}
	return nil
}

func checkTotal(values map[string]string) error {
	total := 0
	for _, value := range values {
		total += len(value)
	}
	if total > MaxValuesSize {
		return fmt.Errorf("have %d bytes together, and the limit is %d", total, MaxValuesSize)
	}
	return nil
}

// CheckOutputs says why these cannot be the outputs of a run that succeeded.
func (s *Spec) CheckOutputs(outputs map[string]string) error {
	for _, name := range s.Outputs {
		value, has := outputs[name]
		if !has {
			return fmt.Errorf("output %s is missing; %s", name, s.howToOutput(name))
		}
		if err := checkValue(value); err != nil {
			return fmt.Errorf("output %s %w", name, err)
		}
	}
	if err := checkTotal(outputs); err != nil {
		return fmt.Errorf("the outputs %w", err)
	}
	return nil
}

func (s *Spec) howToOutput(name string) string {
	switch s.Kind() {
	case KindHTTP:
		return "the reply must be a JSON object with that field"
	case KindFunc:
		return "the function must call SetOutput"
	}
	return fmt.Sprintf(`the command must add a line %s=VALUE to the file "$TICKRUN_OUTPUT"`, name)
}

// CheckInputs says why a start lacks an output that the task reads.
func (s *Spec) CheckInputs(start *Start) error {
	for _, reference := range s.References(secret.Output) {
		if _, err := start.input(reference); err != nil {
			return err
		}
	}
	return nil
}

func (s *Start) input(reference secret.Piece) (string, error) {
	value, has := s.Inputs[reference.Name]
	if !has {
		return "", fmt.Errorf("%s has no value for the slot %s; run the task that gives it, "+
			"or repeat a chained run with taskctl run --again", reference.Text, s.Slot.Std().Format(time.RFC3339))
	}
	return value, nil
}

// ValueOf gives the value of a reference, other than a secret's, for the run in progress.
func (t *Task) ValueOf(reference secret.Piece) (string, error) {
	start := &t.State.Current.Start
	switch reference.Kind {
	case secret.Slot:
		zone, err := schedule.Zone(t.ZoneName())
		if err != nil {
			return "", err
		}
		return reference.SlotText(start.Slot.Std().In(zone)), nil
	case secret.Output:
		return start.input(reference)
	}
	if err := t.Spec.declares(reference); err != nil {
		return "", err
	}
	if reference.Kind == secret.Shard {
		index, _ := t.Shard()
		return strconv.Itoa(index), nil
	}
	return start.Values[reference.Name], nil
}

// PairsOf writes values as NAME="value", by name, so that each stays on its line.
func PairsOf(values map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+strconv.Quote(values[name]))
	}
	return pairs
}

func (p ParentRun) String() string { return p.Task + "#" + strconv.FormatInt(p.Number, 10) }

// FailedParent returns the run whose failure led to this start, or nil.
func (s *Start) FailedParent() *ParentRun {
	i := slices.IndexFunc(s.Parents, func(p ParentRun) bool { return p.Outcome.IsFailure() })
	if i < 0 {
		return nil
	}
	return &s.Parents[i]
}
