package task

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tickrun/tickrun/pkg/timetext"
)

// ErrNotUTF8 refuses text that JSON would silently alter.
var ErrNotUTF8 = errors.New("is not valid UTF-8; convert it")

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// ParseBool reads true, yes or on, and their opposites, in any letter case.
func ParseBool(text string) (truth, ok bool) {
	truth, ok = booleans[strings.ToLower(text)]
	return truth, ok
}

// ParseValue reads one value of a definition from text, as a file, a flag or a
// form gives it.
func ParseValue(out reflect.Value, text string) error {
	if !utf8.ValidString(text) {
		return ErrNotUTF8
	}
	switch TypeOf(out.Type()) {
	case TypeText:
		out.SetString(text)
	case TypeNumber:
		number, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
		if err != nil {
			return fmt.Errorf("cannot be %s; write a whole number such as 3", Quote(text))
		}
		out.SetInt(int64(number))
	case TypeBool:
		truth, ok := ParseBool(text)
		if !ok {
			return fmt.Errorf("cannot be %s; write true or false", Quote(text))
		}
		out.SetBool(truth)
	case TypeTime:
		instant, err := timetext.Time(text, nil)
		out.Set(reflect.ValueOf(instant))
		return err
	default:
		return out.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	}
	return nil
}

// FormatValue writes one value so that ParseValue reads it back.
func FormatValue(value reflect.Value) string {
	if TypeOf(value.Type()) == TypeText {
		return value.String()
	}
	if marshaler, ok := copyOf(value).Addr().Interface().(encoding.TextMarshaler); ok {
		if text, err := marshaler.MarshalText(); err == nil {
			return string(text)
		}
	}
	return fmt.Sprint(value.Interface())
}

// CheckWritten refuses a zero that somebody wrote where it would be stored as
// unset, and so would mean the default. Validate cannot tell the two apart.
func (f *Field) CheckWritten(value reflect.Value) error {
	if f.Shape != ShapeOne || f.Min <= 0 || f.AllowZero || !value.IsZero() {
		return nil
	}
	return fmt.Errorf("cannot be zero, and zero would not mean unlimited; "+
		"give a value such as %s, or remove the field for its default", f.Example)
}

// Texts returns the field's value in s as text: nothing if it is unset, and one
// text for each entry of a list or map. It is not for objects.
func (f *Field) Texts(s *Spec) (texts []string) {
	value := f.Value(s)
	switch {
	case IsEmpty(value):
	case f.Shape == ShapeList:
		for _, entry := range value.Seq2() {
			texts = append(texts, FormatValue(entry))
		}
	case f.Shape == ShapeMap:
		entries := value.Interface().(map[string]string)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			texts = append(texts, name+f.Separator+entries[name])
		}
	default:
		texts = []string{FormatValue(reflect.Indirect(value))}
	}
	return texts
}

// SplitEntries cuts a list that was typed as one text, and drops blank entries.
func SplitEntries(text, separator string) (entries []string) {
	for entry := range strings.SplitSeq(text, separator) {
		entry = strings.TrimSpace(entry)
		if entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// IsUTF8JSON reports whether JSON is UTF-8 also once its escapes are read. Half
// of a surrogate pair, which is how Python writes a stray byte, is not.
func IsUTF8JSON(data []byte) bool {
	for rest := data; ; {
		start := bytes.IndexByte(rest, '\\')
		if start < 0 {
			return utf8.Valid(data)
		}
		first, after := cutEscape(rest[start:])
		if utf16.IsSurrogate(first) {
			var second rune
			second, after = cutEscape(after)
			if utf16.DecodeRune(first, second) == unicode.ReplacementChar {
				return false
			}
		}
		rest = after
	}
}

// cutEscape reads the \uXXXX that text starts with. Any other escape gives zero.
func cutEscape(text []byte) (code rune, rest []byte) {
	const length = len(`\uXXXX`)
	if len(text) < length || !bytes.HasPrefix(text, []byte(`\u`)) {
		return 0, text[min(2, len(text)):]
	}
	number, _ := strconv.ParseUint(string(text[2:length]), 16, 16) // the JSON's reader reports bad digits
	return rune(number), text[length:]
}
