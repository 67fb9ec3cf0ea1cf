package manifest

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tickrun/tickrun/pkg/task"
)

// isUnset reports whether n is one of YAML's ways to write nothing.
func isUnset(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Style == 0 && n.Tag != "!" &&
		(n.Value == "" || n.Value == "~" || strings.EqualFold(n.Value, "null"))
}

// text returns a scalar as it was typed: 0022 and 1.10 are not numbers until
// a field asks for one.
func (d *decoder) text(n *yaml.Node, path string) (string, bool) {
	switch {
	case n.Kind == yaml.SequenceNode && path == "schedule":
		d.fail(n, path, `must be one value, not a list; join several with a semicolon, as in "0 9 * * *; 30 17 * * *"`)
	case n.Kind == yaml.SequenceNode:
		d.fail(n, path, "must be one value, not a list; if the brackets or dashes are text, %s", quoteFix)
	case n.Kind == yaml.MappingNode:
		d.fail(n, path, `must be one value, not fields; if the braces or ": " are text, %s`, quoteFix)
	case n.Tag == "!" || n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		d.fail(n, path, "YAML would drop the ! that starts this value; %s", quoteFix)
	case n.Style == 0 && isInCurlyQuotes(n.Value) && !d.isProse(path):
		d.fail(n, path, `is in curly quotes, which YAML keeps as text; retype them as "`)
	case path == "schedule" && d.fixedLines[n.Line]:
		d.fail(n, path, "needs quotes in YAML when it starts with * or @; write schedule: %s",
			task.Quote(strings.TrimSpace(n.Value)))
		return n.Value, true
	default:
		return n.Value, true
	}
	return "", false
}

func (d *decoder) isProse(path string) bool {
	f := d.field(path)
	return f != nil && f.Style == task.StyleProse
}

func isInCurlyQuotes(text string) bool {
	return strings.HasPrefix(text, "“") && strings.HasSuffix(text, "”") ||
		strings.HasPrefix(text, "‘") && strings.HasSuffix(text, "’")
}
