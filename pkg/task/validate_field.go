package task

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"
)

// Validate returns everything that is wrong with the task by itself. Whether
// its parents and channels exist is for the caller to check.
func (s *Spec) Validate() []Problem {
	var v validator
	v.members(s, s.Kind(), topFields, reflect.ValueOf(s).Elem())
	v.valueReferences(s)
	if !s.HasKind() {
		v.add(KindCommand.String(), "is missing or empty; give the task a %s", Either(kindNames()))
	}
	return v.problems
}

func (v *validator) members(s *Spec, kind Kind, fields []*Field, object reflect.Value) {
	for _, f := range fields {
		value := object.Field(f.index)
		switch {
		case f.Required || !IsEmpty(value):
			v.field(s, kind, f, value)
		case f.ifEmpty != "" && !value.IsNil():
			// It would be stored as unset, which means the opposite.
			v.add(f.Path, "is an empty list; %s", f.ifEmpty)
		}
	}
}

// field tells each mistake once, by stopping at the first check that fails.
func (v *validator) field(s *Spec, kind Kind, f *Field, value reflect.Value) {
	before := len(v.problems)
	passed := func() bool { return len(v.problems) == before }
	v.belongs(s, kind, f)
	if passed() {
		v.entries(s, kind, f, reflect.Indirect(value))
	}
	if passed() && IsEmpty(value) {
		v.add(f.Path, "is missing or empty; give one such as %s", f.Example)
	}
	if passed() && f.check != nil {
		f.check(v, s)
	}
}

// belongs checks that the field would do something in this task.
func (v *validator) belongs(s *Spec, kind Kind, f *Field) {
	excluded := slices.IndexFunc(f.Excludes, s.meets)
	switch {
	case f.Selects() && !f.IsFor(kind):
		v.add(f.Path, "a task has either %s or %s; remove one, or make two tasks and chain them with after", kind, f.Path)
	case !f.IsFor(kind):
		v.add(f.Path, "is for %s only; remove it from this %s task", f.onlyFor(), kind)
	case f.Needs != nil && !slices.ContainsFunc(f.Needs, s.meets) && (f.usedBy == nil || !f.usedBy(s)):
		v.add(f.Path, "means nothing without %s; add that or remove this field", Either(f.Needs))
	case excluded >= 0:
		v.add(f.Path, "cannot be used with %s; remove one of the two", f.Excludes[excluded])
	}
}

// meets reports whether a condition of Needs or Excludes holds.
func (s *Spec) meets(condition string) bool {
	path, value, hasValue := strings.Cut(condition, ": ")
	if hasValue {
		return slices.Contains(FieldAt(path).Texts(s), value)
	}
	return FieldAt(path).IsSet(s)
}

func (v *validator) entries(s *Spec, kind Kind, f *Field, value reflect.Value) {
	switch {
	case f.IsObject() && value.IsZero() && !f.Selects():
		v.add(f.Path, "is empty; fill it in or remove it")
	case f.IsObject():
		v.members(s, kind, f.Members, value)
	case f.Shape == ShapeOne:
		v.value(f, f.Path, value)
	case !v.count(f.Path, value.Len(), f.MaxEntries):
	case f.Shape == ShapeMap:
		v.textMap(f, value.Interface().(map[string]string))
	case f.Type == TypeObject:
		v.objects(s, kind, f, value)
	default:
		v.list(f, value)
	}
}

func (v *validator) list(f *Field, list reflect.Value) {
	for i := range list.Len() {
		entry := list.Index(i)
		if !v.value(f, f.Path, entry) {
			continue
		}
		for earlier := range i {
			if list.Index(earlier).Equal(entry) {
				v.add(f.Path, "lists %s twice; remove one", Quote(FormatValue(entry)))
				break
			}
		}
	}
}

func (v *validator) objects(s *Spec, kind Kind, f *Field, list reflect.Value) {
	for i := range list.Len() {
		before := len(v.problems)
		v.members(s, kind, f.Members, list.Index(i))
		for p := before; p < len(v.problems); p++ {
			v.problems[p].Message += fmt.Sprintf(" (entry %d)", i+1)
		}
	}
}

func (v *validator) textMap(f *Field, entries map[string]string) {
	defer v.sortFrom(len(v.problems))
	for key, text := range entries {
		if f.checkKey == nil && !v.key(f.Path, key, "_") || f.checkKey != nil && !f.checkKey(v, f.Path, key) {
			continue
		}
		v.fieldText(f, f.Path+"."+key, text)
	}
}

// value checks a single value, or one entry of a list.
func (v *validator) value(f *Field, path string, value reflect.Value) bool {
	switch {
	case f.Type == TypeText:
		return v.fieldText(f, path, value.String())
	case f.Type == TypeTime:
		return v.instant(path, value.Interface().(time.Time))
	case value.CanInt():
		return v.inRange(f, path, value)
	}
	return true
}

func (v *validator) fieldText(f *Field, path, text string) bool {
	return v.style(f, path, text) && (!f.References || v.references(path, text))
}

func (v *validator) style(f *Field, path, text string) bool {
	switch {
	case f.checkText != nil:
		return f.checkText(v, path, text)
	case f.Choices != nil:
		return checkChoice(v, path, text, f.Keywords()...)
	case f.Style == StyleName:
		return v.name(path, text, f.MaxSize)
	case f.Style == StylePattern:
		return v.text(path, text, f.MaxSize) && v.pattern(path, text)
	case f.Style == StyleProse || f.Style == StyleScript:
		return v.text(path, text, f.MaxSize)
	}
	return v.line(path, text, f.MaxSize)
}

func (v *validator) pattern(path, text string) bool {
	_, err := regexp.Compile(text)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		v.add(path, "is not a regular expression: %s; write one in RE2's syntax", problem.Code)
	}
	return err == nil
}

func (v *validator) inRange(f *Field, path string, value reflect.Value) bool {
	number := value.Int()
	if f.Min <= number && number <= f.Max || number == 0 && f.AllowZero {
		return true
	}
	v.add(path, "is %s; give a value %s", FormatValue(value), f.Range())
	return false
}

// Range gives Min and Max in the field's own spelling: "from 1ms to 365d".
func (f *Field) Range() string {
	entry := f.goType
	if f.Shape == ShapeList || entry.Kind() == reflect.Pointer {
		entry = entry.Elem()
	}
	bound := func(number int64) string { return FormatValue(reflect.ValueOf(number).Convert(entry)) }
	return "from " + bound(f.Min) + " to " + bound(f.Max)
}

func (v *validator) instant(path string, t time.Time) bool {
	_, err := t.MarshalText()
	switch {
	case t.Unix() <= 0 || t.UTC().Year() > 9999:
		v.add(path, "is %s; give a time after the start of 1970 and before the year 10000", t.Format(time.RFC3339))
	case err != nil:
		v.add(path, "is %s; give an offset from -23:59 to +23:59", t.Format(time.RFC3339))
	default:
		return true
	}
	return false
}
