package manifest

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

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
	case n.Kind == yaml.SequenceNode:
		d.fail(n, path, "must be one value, not a list; if the brackets or dashes are text, %s", quoteMend)
	case n.Kind == yaml.MappingNode:
		d.fail(n, path, `must be one value, not fields; if the braces or ": " are text, %s`, quoteMend)
	case n.Tag == "!" || n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		d.fail(n, path, "YAML would drop the ! that starts this value; %s", quoteMend)
	case n.Style == 0 && path != "description" && isInCurlyQuotes(n.Value):
		d.fail(n, path, `is in curly quotes, which YAML keeps as text; retype them as "`)
	case path == "schedule" && d.mendedLines[n.Line]:
		d.fail(n, path, "needs quotes in YAML when it starts with * or @; write schedule: %s", task.Quote(strings.TrimSpace(n.Value)))
		return n.Value, true
	default:
		return n.Value, true
	}
	return "", false
}

func isInCurlyQuotes(text string) bool {
	return strings.HasPrefix(text, "“") && strings.HasSuffix(text, "”") || strings.HasPrefix(text, "‘") && strings.HasSuffix(text, "’")
}

func setScalar(out reflect.Value, path, text string) error {
	switch {
	case out.Type() == durationType:
		duration, err := task.ParseDuration(text)
		if err == nil && duration == 0 && path != "jitter" && path != "outage_grace" {
			return errors.New("cannot be zero, and zero would not mean unlimited; give a duration such as 30s, or remove the field for its default")
		}
		out.SetInt(int64(duration))
		return err
	case out.Type() == timeType:
		instant, err := parseTime(text)
		out.Set(reflect.ValueOf(instant))
		return err
	case out.Kind() == reflect.Bool:
		truth, ok := booleans[strings.ToLower(text)]
		if !ok {
			return fmt.Errorf("cannot be %s; write true or false", task.Quote(text))
		}
		out.SetBool(truth)
	case out.Kind() == reflect.Int:
		number, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
		if err != nil {
			out.SetInt(1) // so that fields that need this one are not blamed as well
			return fmt.Errorf("cannot be %s; write a whole number such as 3", task.Quote(text))
		}
		out.SetInt(int64(number))
	case out.Type() != stringType: // a policy, outcome, event or channel type
		out.SetString(strings.ToLower(text))
	case path == "http.method":
		out.SetString(strings.ToUpper(text))
	default:
		out.SetString(text)
	}
	return nil
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// parseTime reads RFC 3339 and the looser spellings that name the same instant.
func parseTime(text string) (time.Time, error) {
	tidy := strings.ToUpper(text)
	if date := len(time.DateOnly); len(tidy) > date && tidy[date] == ' ' {
		tidy = tidy[:date] + "T" + strings.ReplaceAll(tidy[date:], " ", "")
	}
	for _, clock := range []string{"T15:04:05", "T15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", "UTC"} {
			if instant, err := time.Parse(time.DateOnly+clock+zone, tidy); err == nil {
				return instant, nil
			}
		}
	}
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		if local, err := time.Parse(time.DateOnly+clock, tidy); err == nil {
			return time.Time{}, fmt.Errorf("%s has no time zone; write %[2]sZ for UTC, or an offset as in %[2]s+08:00",
				task.Quote(text), local.Format("2006-01-02T15:04:05"))
		}
	}
	return time.Time{}, fmt.Errorf("%s is not a time; write one such as 2027-03-01T09:00:00Z", task.Quote(text))
}
