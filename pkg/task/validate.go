package task

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tickrun/tickrun/pkg/secret"
)

// Limits of one file or apply, and of the names in it.
const (
	MaxTasks           = 200_000
	MaxGroups          = 10_000
	MaxChannels        = 1000
	MaxGroupLimit      = 100_000
	MaxNameLength      = 120 // characters, of a task
	MaxShortNameLength = 64  // characters, of a tag, group, channel or label
)

// The sections of Definitions, by their JSON names.
const (
	SectionTasks    = "tasks"
	SectionGroups   = "groups"
	SectionChannels = "channels"
)

// Problem is one thing wrong with a definition. It never quotes a value that
// could be a credential.
type Problem struct {
	Field   string `json:"field"`   // a JSON path such as "http.url" or "env.PATH"
	Message string `json:"message"` // the cause and the mend
}

func (p Problem) String() string {
	if p.Field == "" {
		return p.Message
	}
	return p.Field + ": " + p.Message
}

// Fault is a Problem and the entry of Definitions that has it.
type Fault struct {
	Section string `json:"section"`
	Index   int    `json:"index"` // -1 for the section as a whole
	Name    string `json:"name"`
	Problem
}

func (f Fault) String() string {
	entry := strings.TrimSuffix(f.Section, "s")
	switch {
	case f.Section == "" || f.Index < 0:
		return f.Problem.String()
	case f.Name == "":
		return fmt.Sprintf("%s number %d: %s", entry, f.Index+1, f.Problem)
	}
	return fmt.Sprintf("%s %s: %s", entry, Quote(f.Name), f.Problem)
}

// Quote returns a user's text as it may stand in a message: quoted, escaped
// and no longer than a name.
func Quote(text string) string {
	if utf8.RuneCountInString(text) > MaxNameLength {
		return fmt.Sprintf("%.*q...", MaxNameLength/3, text)
	}
	return strconv.Quote(text)
}

// Validate returns every fault that can be found without the database.
func (d *Definitions) Validate() []Fault {
	return slices.Concat(
		validateSection(SectionTasks, d.Tasks, MaxTasks, func(s *Spec) string { return s.Name }, (*Spec).Validate),
		d.chainFaults(),
		validateSection(SectionGroups, d.Groups, MaxGroups, func(g *Group) string { return g.Name }, (*Group).Validate),
		validateSection(SectionChannels, d.Channels, MaxChannels, func(c *Channel) string { return c.Name }, (*Channel).Validate),
	)
}

func validateSection[T any](section string, entries []T, limit int, nameOf func(*T) string, validate func(*T) []Problem) []Fault {
	if len(entries) > limit {
		return []Fault{{Section: section, Index: -1, Problem: Problem{
			section, fmt.Sprintf("has %d entries; apply at most %d at once", len(entries), limit),
		}}}
	}
	var faults []Fault
	taken := make(map[string]bool, len(entries))
	for i := range entries {
		name, problems := nameOf(&entries[i]), validate(&entries[i])
		if taken[name] && name != "" {
			problems = append(problems, Problem{"name", "is used twice; rename or remove one of the two"})
		}
		taken[name] = true
		for _, p := range problems {
			faults = append(faults, Fault{section, i, name, p})
		}
	}
	return faults
}

// Validate returns everything that is wrong with the group.
func (g *Group) Validate() []Problem {
	var v validator
	v.name("name", g.Name, MaxShortNameLength)
	if g.Limit < 1 || g.Limit > MaxGroupLimit {
		v.add("limit", "is %d; give the number of runs allowed at once, from 1 to %d", g.Limit, MaxGroupLimit)
	}
	return v.problems
}

// validator collects problems. Its checks that return a bool report whether
// the value passed, so that one mistake is told once.
type validator struct{ problems []Problem }

func (v *validator) add(field, format string, args ...any) {
	v.problems = append(v.problems, Problem{field, fmt.Sprintf(format, args...)})
}

// sortFrom orders the problems found while ranging over a map.
func (v *validator) sortFrom(start int) {
	slices.SortFunc(v.problems[start:], func(a, b Problem) int { return strings.Compare(a.String(), b.String()) })
}

// name checks a name that has to work in a URL path, a terminal and a column.
func (v *validator) name(field, name string, limit int) bool {
	switch {
	case name == "":
		v.add(field, "is missing or empty; give a name")
	case utf8.RuneCountInString(name) > limit:
		v.add(field, "%s has %d characters; shorten it to %d", Quote(name), utf8.RuneCountInString(name), limit)
	case !isOneLine(name):
		v.add(field, "%q holds a control character or is not UTF-8; use printable text", name)
	case strings.Contains(name, "/"):
		v.add(field, "%q holds a slash; use a dash or a colon instead", name)
	case name == "." || name == "..":
		v.add(field, "%q cannot be part of a URL; choose another name", name)
	case name != strings.TrimSpace(name):
		v.add(field, "%q starts or ends with a space; remove the space", name)
	default:
		return true
	}
	return false
}

// isOneLine reports whether text is UTF-8 with nothing in it that breaks or
// reorders the line that it is printed on.
func isOneLine(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	})
}

// names checks a list of distinct names.
func (v *validator) names(field string, names []string, maxCount, maxLength int) {
	if !v.count(field, len(names), maxCount) {
		return
	}
	for i, name := range names {
		if v.name(field, name, maxLength) && slices.Contains(names[:i], name) {
			v.add(field, "lists %q twice; remove one", name)
		}
	}
}

func (v *validator) count(field string, count, limit int) bool {
	if count > limit {
		v.add(field, "has %d entries; keep at most %d", count, limit)
	}
	return count <= limit
}

// text checks that a value survives JSON, every database and a system call.
func (v *validator) text(field, text string, maxBytes int) bool {
	switch {
	case len(text) > maxBytes:
		v.add(field, "has %d bytes; shorten it to %d", len(text), maxBytes)
	case strings.ContainsRune(text, 0):
		v.add(field, "holds a NUL byte; remove it")
	case !utf8.ValidString(text):
		v.add(field, "is not valid UTF-8; convert it")
	default:
		return true
	}
	return false
}

// line is text that has to fit on one line.
func (v *validator) line(field, text string, maxBytes int) bool {
	if !v.text(field, text, maxBytes) {
		return false
	}
	if !isOneLine(text) {
		v.add(field, "holds a line break or another control character; remove it")
		return false
	}
	return true
}

func (v *validator) references(field, text string) bool {
	err := secret.Check(text)
	if err != nil {
		v.add(field, "%v", err)
	}
	return err == nil
}

func hasReference(text string) bool { return secret.Replace(text, "") != secret.Replace(text, "1") }

// setting is a field's name and whether the user gave it.
type setting struct {
	field string
	isSet bool
}

// refuse reports those of the settings that were given.
func (v *validator) refuse(why string, settings ...setting) {
	for _, s := range settings {
		if s.isSet {
			v.add(s.field, "%s", why)
		}
	}
}

func checkChoice[T ~string](v *validator, field string, value T, valid ...T) bool {
	if slices.Contains(valid, value) {
		return true
	}
	words := make([]string, len(valid))
	for i, word := range valid {
		words[i] = string(word)
	}
	last := len(words) - 1
	v.add(field, "cannot be %s; write %s or %s", Quote(string(value)), strings.Join(words[:last], ", "), words[last])
	return false
}

func checkChoices[T ~string](v *validator, field string, values []T, valid ...T) {
	if !v.count(field, len(values), maxListEntries) {
		return
	}
	for i, value := range values {
		if checkChoice(v, field, value, valid...) && slices.Contains(values[:i], value) {
			v.add(field, "lists %q twice; remove one", value)
		}
	}
}
