package console

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// codec moves one field of a definition to and from the text of a control.
// Empty text is an unset field. Both need a definition whose HTTP is not nil.
type codec struct {
	show func(*task.Spec) string
	read func(*task.Spec, string) error
}

func bind[T any](at func(*task.Spec) *T, show func(T) string, parse func(string) (T, error)) codec {
	return codec{
		show: func(s *task.Spec) string { return show(*at(s)) },
		read: func(s *task.Spec, text string) (err error) {
			*at(s), err = parse(text)
			return err
		},
	}
}

func word[T ~string](at func(*task.Spec) *T) codec {
	return bind(at, func(value T) string { return string(value) }, func(text string) (T, error) { return T(strings.TrimSpace(text)), nil })
}

// verbatim keeps every space. A browser cannot tell one line ending from
// another, so edited text gets CRLF only if all its lines had that before.
func verbatim(at func(*task.Spec) *string) codec {
	return codec{
		show: func(s *task.Spec) string { return *at(s) },
		read: func(s *task.Spec, text string) error {
			if before := *at(s); strings.Contains(before, "\r\n") && strings.Count(before, "\r\n") == strings.Count(before, "\n") {
				text = strings.ReplaceAll(text, "\n", "\r\n")
			}
			*at(s) = text
			return nil
		},
	}
}

func duration(at func(*task.Spec) *task.Duration) codec {
	return bind(at, func(d task.Duration) string {
		if d == 0 {
			return ""
		}
		return d.String()
	}, parseDuration)
}

// optionalDuration tells zero from unset.
func optionalDuration(at func(*task.Spec) **task.Duration) codec {
	return bind(at, func(d *task.Duration) string {
		if d == nil {
			return ""
		}
		return d.String()
	}, func(text string) (*task.Duration, error) {
		if strings.TrimSpace(text) == "" {
			return nil, nil
		}
		d, err := parseDuration(text)
		return &d, err
	})
}

func parseDuration(text string) (task.Duration, error) {
	if text = strings.TrimSpace(text); text == "" {
		return 0, nil
	}
	return task.ParseDuration(text)
}

func count(at func(*task.Spec) *int) codec {
	return bind(at, func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}, func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil && strings.TrimSpace(text) != "" {
			return 0, errors.New("is not a whole number; write one such as 3")
		}
		return n, nil
	})
}

func instant(at func(*task.Spec) **time.Time) codec {
	return bind(at, func(t *time.Time) string {
		if t == nil {
			return ""
		}
		return t.Format(time.RFC3339Nano)
	}, func(text string) (*time.Time, error) {
		if text = strings.TrimSpace(text); text == "" {
			return nil, nil
		}
		t, err := time.Parse(time.RFC3339, text)
		if err != nil {
			return nil, errors.New("is not a time with its offset; write one such as 2027-03-01T09:00:00+08:00")
		}
		return &t, nil
	})
}

func onByDefault(at func(*task.Spec) **bool) codec {
	return bind(at, func(on *bool) string {
		if on == nil || *on {
			return ""
		}
		return "false"
	}, func(text string) (*bool, error) {
		if text == "" {
			return nil, nil
		}
		return new(false), nil
	})
}

// list reads no entries as nil: an empty notify would be refused.
func list[T ~string](separator string, at func(*task.Spec) *[]T) codec {
	return bind(at, func(entries []T) string {
		texts := make([]string, len(entries))
		for i, entry := range entries {
			texts[i] = string(entry)
		}
		return strings.Join(texts, separator)
	}, func(text string) (entries []T, _ error) {
		for entry := range strings.SplitSeq(text, separator[:1]) {
			if entry = strings.TrimSpace(entry); entry != "" {
				entries = append(entries, T(entry))
			}
		}
		return entries, nil
	})
}

// pairs has one entry a line. A value that a line cannot hold as it is stands in
// double quotes, with backslash escapes.
func pairs(separator string, at func(*task.Spec) *map[string]string) codec {
	return bind(at, func(entries map[string]string) string {
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			value := entries[name]
			if value != strings.TrimSpace(value) || strings.HasPrefix(value, `"`) || strings.ContainsAny(value, "\r\n") {
				value = strconv.Quote(value)
			}
			lines = append(lines, name+separator+value)
		}
		return strings.Join(lines, "\n")
	}, func(text string) (map[string]string, error) { return parsePairs(text, separator) })
}

// parsePairs quotes no line in its errors, since one may hold a credential.
func parsePairs(text, separator string) (map[string]string, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	entries := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, found := strings.Cut(line, separator[:1])
		if !found {
			return nil, fmt.Errorf("line %d has no %q; write NAME%svalue", i+1, separator[:1], separator)
		}
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if _, taken := entries[name]; taken {
			return nil, fmt.Errorf("line %d repeats the name of an earlier one; keep one of the two", i+1)
		}
		if strings.HasPrefix(value, `"`) {
			var err error
			if value, err = strconv.Unquote(value); err != nil {
				return nil, fmt.Errorf(`line %d has a badly quoted value; end it with ", and inside it write \" for a quote and \\ for a backslash`, i+1)
			}
		}
		entries[name] = value
	}
	return entries, nil
}
