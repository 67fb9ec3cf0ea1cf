package manifest

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/tickrun/tickrun/pkg/task"
)

// FieldTexts returns one of task.Fields as a flag or a form gives it: one text
// for each entry, and none if it is unset. An object is one line of YAML.
func FieldTexts(f *task.Field, s *task.Spec) (texts []string) {
	if f.Type != task.TypeObject {
		return f.Texts(s)
	}
	for _, object := range f.Value(s).Seq2() {
		text, _ := dump(onOneLine(encode(object))) // it fails only for text that is not UTF-8, which is never stored
		texts = append(texts, strings.TrimSpace(string(text)))
	}
	return texts
}

// SetField reads what FieldTexts returns, by the rules of a task file. Of
// several texts for a single value the last counts.
func SetField(f *task.Field, s *task.Spec, texts []string) error {
	value := f.New()
	for _, text := range texts {
		if err := addText(f, value, text); err != nil {
			return err
		}
	}
	f.Set(s, value)
	return nil
}

func addText(f *task.Field, value reflect.Value, text string) error {
	switch {
	case !utf8.ValidString(text):
		return task.ErrNotUTF8
	case f.Shape == task.ShapeMap:
		return addPair(f, value, text)
	case f.Shape == task.ShapeList:
		value.Set(reflect.Append(value, reflect.Zero(value.Type().Elem())))
		value = value.Index(value.Len() - 1)
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		value = value.Elem()
	}
	if f.Type == task.TypeObject {
		return parseObject(f, value, text)
	}
	return parseValue(f, value, text)
}

// parseValue takes a nil field for a value that is not a task's.
func parseValue(f *task.Field, out reflect.Value, text string) error {
	err := task.ParseValue(out, text)
	if err != nil || f == nil {
		return err
	}
	return f.CheckWritten(out)
}

// addPair does not quote the text in its error, since it may be a credential.
func addPair(f *task.Field, entries reflect.Value, text string) error {
	sign := strings.TrimSpace(f.Separator)
	name, value, found := strings.Cut(text, sign)
	if !found {
		return fmt.Errorf("has no %q; write name%svalue", sign, f.Separator)
	}
	if sign != f.Separator { // the space after it is optional
		value = strings.TrimSpace(value)
	}
	if entries.IsNil() {
		entries.Set(reflect.MakeMap(entries.Type()))
	}
	entries.SetMapIndex(reflect.ValueOf(name), reflect.ValueOf(value))
	return nil
}

func parseObject(f *task.Field, out reflect.Value, text string) error {
	src, fault := load([]byte(text))
	if fault != nil || len(src.documents) != 1 || src.documents[0].Kind != yaml.MappingNode {
		return fmt.Errorf("is not one object in YAML; write one such as %s", f.Example)
	}
	d := newDecoder(nil, src, len(text))
	d.section = task.SectionTasks
	d.value(src.documents[0], f.Path, out)
	if len(d.faults) > 0 {
		return errors.New(strings.TrimPrefix(d.faults[0].Problem.String(), f.Path+"."))
	}
	return nil
}
