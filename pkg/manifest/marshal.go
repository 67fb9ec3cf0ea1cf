package manifest

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tickrun/tickrun/pkg/task"
)

// Marshal writes a task file that Parse reads back equal.
func Marshal(definitions task.Definitions) ([]byte, error) {
	var out bytes.Buffer
	sections := reflect.ValueOf(definitions)
	for i, section := range fieldsOf[sections.Type()] {
		entries := sections.Field(i)
		if entries.Len() == 0 {
			if !section.omitEmpty {
				fmt.Fprintf(&out, "%s: []\n", section.name)
			}
			continue
		}
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		fmt.Fprintf(&out, "%s:\n", section.name)
		// One at a time, as the library keeps every event of a document in memory.
		for j := range entries.Len() {
			text, err := dump(entries.Index(j))
			if err != nil {
				return nil, fmt.Errorf("write entry %d of %s: %w", j+1, section.name, err)
			}
			if j > 0 {
				out.WriteByte('\n')
			}
			writeListItem(&out, text)
		}
	}
	return out.Bytes(), nil
}

// MarshalTask writes one task, which ParseTask reads back equal.
func MarshalTask(spec task.Spec) ([]byte, error) {
	return dump(reflect.ValueOf(spec))
}

func dump(entry reflect.Value) ([]byte, error) {
	// An option writes to itself as it is applied, so none can be shared.
	return yaml.Dump(encode(entry), yaml.WithV4Defaults(), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
}

func writeListItem(out *bytes.Buffer, text []byte) {
	indent := "  - "
	for line := range bytes.Lines(text) {
		if line[0] != '\n' {
			out.WriteString(indent)
		}
		out.Write(line)
		indent = "    "
	}
}

func encode(v reflect.Value) *yaml.Node {
	switch v = reflect.Indirect(v); {
	case v.Type() == timeType:
		return plain(v.Interface().(time.Time).Format(time.RFC3339Nano))
	case v.Kind() == reflect.String:
		return encodeText(v.String())
	case v.Kind() == reflect.Struct:
		n := &yaml.Node{Kind: yaml.MappingNode}
		for i, f := range fieldsOf[v.Type()] {
			if !f.omitEmpty || !isEmpty(v.Field(i)) {
				value := encode(v.Field(i))
				if f.name == "schedule" { // most need quotes, so all get them
					value.Style = yaml.DoubleQuotedStyle
				}
				n.Content = append(n.Content, plain(f.name), value)
			}
		}
		return n
	case v.Kind() == reflect.Map:
		n, values := &yaml.Node{Kind: yaml.MappingNode}, v.Interface().(map[string]string)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			n.Content = append(n.Content, encodeText(key), encodeText(values[key]))
		}
		return n
	case v.Kind() == reflect.Slice:
		n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for i := range v.Len() {
			n.Content = append(n.Content, encode(v.Index(i)))
		}
		return n
	}
	return plain(fmt.Sprint(v.Interface()))
}

func isEmpty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}

func plain(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// encodeText leaves the style to the library, except for text that would not
// come back the same from it or from other YAML tools.
func encodeText(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	_, isBool := booleans[strings.ToLower(text)]
	// A block keeps the blank lines after it if it ends with one.
	endsBlank := strings.HasSuffix(text, "\n\n") || text == "\n"
	if isBool || isUnset(n) || isInCurlyQuotes(text) || endsBlank || strings.ContainsAny(text, "\u2028\u2029") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
