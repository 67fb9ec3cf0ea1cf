package task

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// rewriter changes the texts of some fields. It copies what it changes, so the
// definition that it is given stays as it was.
type rewriter struct {
	applies func(*Field) bool
	text    func(f *Field, text string) string
	// dropOthers unsets those fields' values that are not text.
	dropOthers bool
}

func (r rewriter) spec(s *Spec) (rewritten *Spec, changed bool) {
	object, changed := r.members(topFields, reflect.ValueOf(s).Elem())
	return object.Addr().Interface().(*Spec), changed
}

func (r rewriter) members(fields []*Field, object reflect.Value) (_ reflect.Value, changed bool) {
	for _, f := range fields {
		if f.Members == nil && !r.applies(f) {
			continue
		}
		value, differs := r.field(f, object.Field(f.index))
		if !differs {
			continue
		}
		if !changed {
			object, changed = copyOf(object), true
		}
		object.Field(f.index).Set(value)
	}
	return object, changed
}

func (r rewriter) field(f *Field, value reflect.Value) (_ reflect.Value, changed bool) {
	switch {
	case IsEmpty(value):
		return value, false
	case f.Type != TypeText && f.Type != TypeObject:
		return f.New(), r.dropOthers
	case f.Shape == ShapeMap:
		return r.textMap(f, value.Interface().(map[string]string))
	case f.Shape == ShapeList:
		list := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
		for i := range value.Len() {
			entry, differs := r.one(f, value.Index(i))
			list.Index(i).Set(entry)
			changed = changed || differs
		}
		return list, changed
	case value.Kind() == reflect.Pointer:
		value, changed = r.one(f, value.Elem())
		return value.Addr(), changed
	}
	return r.one(f, value)
}

func (r rewriter) one(f *Field, value reflect.Value) (_ reflect.Value, changed bool) {
	if f.Type == TypeObject {
		return r.members(f.Members, value)
	}
	text := r.text(f, value.String())
	if text == value.String() {
		return value, false
	}
	value = copyOf(value)
	value.SetString(text)
	return value, true
}

func (r rewriter) textMap(f *Field, entries map[string]string) (_ reflect.Value, changed bool) {
	result := entries
	for name, old := range entries {
		text := r.text(f, old)
		if text == old {
			continue
		}
		if !changed {
			result, changed = maps.Clone(entries), true
		}
		result[name] = text
	}
	return reflect.ValueOf(result), changed
}

func copyOf(value reflect.Value) reflect.Value {
	fresh := reflect.New(value.Type()).Elem()
	fresh.Set(value)
	return fresh
}

var normalizer = rewriter{
	applies: func(f *Field) bool { return f.normalize != nil },
	text:    func(f *Field, text string) string { return f.normalize(text) },
}

// Normalize gives keywords and methods the letter case that they are stored in.
// Like Field.Set, it leaves alone what a copy of s shares with it.
func (s *Spec) Normalize() {
	normal, _ := normalizer.spec(s)
	*s = *normal
}

// Normalize normalizes each entry, and leaves alone what a copy of d shares
// with it. Every way in does this before it validates.
func (d *Definitions) Normalize() {
	copied := false
	for i := range d.Tasks {
		normal, changed := normalizer.spec(&d.Tasks[i])
		if !changed {
			continue
		}
		if !copied {
			d.Tasks, copied = slices.Clone(d.Tasks), true
		}
		d.Tasks[i] = *normal
	}
	d.Channels = slices.Clone(d.Channels)
	for i, c := range d.Channels {
		d.Channels[i].Type = ChannelType(NormalKeyword(string(c.Type)))
	}
}

// upperASCII leaves other letters to be refused: ſ must not pass for S.
func upperASCII(text string) string {
	if wordPrefix(text, "-") != text {
		return text
	}
	return strings.ToUpper(text)
}
