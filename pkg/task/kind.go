package task

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
)

// Kind is the sort of work that a task does. A task has exactly one.
type Kind int

// The kinds. Their numbers are stored.
const (
	KindCommand Kind = iota
	KindHTTP
	KindFunc
	KindExternal
)

// kindEntry is what a definition needs to know of a kind.
type kindEntry struct {
	name   string // also that of the task's field which selects the kind
	action string // what such a task does, as a choice in a form
	plural string // such tasks, in a message

	selected func(*Spec) bool
	summary  func(*Spec) string
	target   func(*Spec) int64 // optional
}

var kinds = [...]kindEntry{
	KindCommand: {
		name: "command", action: "Runs a command", plural: "commands",
		selected: func(s *Spec) bool { return s.Command != "" },
		summary:  func(s *Spec) string { return s.Command },
	},
	KindHTTP: {
		name: "http", action: "Sends an HTTP request", plural: "HTTP requests",
		selected: func(s *Spec) bool { return s.HTTP != nil },
		summary:  func(s *Spec) string { return cmp.Or(s.HTTP.Method, "GET") + " " + s.HTTP.URL },
		target:   func(s *Spec) int64 { return hostTarget(s.HTTP.URL) },
	},
	KindFunc: {
		name: "func", action: "Calls a Go function", plural: "functions",
		selected: func(s *Spec) bool { return s.Func != "" },
		summary:  func(s *Spec) string { return "func " + s.Func },
		target:   func(s *Spec) int64 { return FuncTarget(s.Func) },
	},
	KindExternal: {
		name: "external", action: "Watches work that runs elsewhere", plural: "external tasks",
		selected: func(s *Spec) bool { return s.External },
		summary:  func(*Spec) string { return "external" },
	},
}

// Kinds lists every kind, by number.
func Kinds() []Kind {
	all := make([]Kind, len(kinds))
	for i := range all {
		all[i] = Kind(i)
	}
	return all
}

// String returns the kind's name, which is also the field that selects it.
func (k Kind) String() string {
	if k < 0 || int(k) >= len(kinds) {
		return fmt.Sprintf("kind %d", int(k)) // of a newer version
	}
	return kinds[k].name
}

// Action says what a task of this kind does: "Runs a command".
func (k Kind) Action() string { return kinds[k].action }

// KindNamed returns the kind with this name.
func KindNamed(name string) (kind Kind, found bool) {
	for i := range kinds {
		if kinds[i].name == name {
			return Kind(i), true
		}
	}
	return 0, false
}

func kindNames() (names []string) {
	for i := range kinds {
		names = append(names, kinds[i].name)
	}
	return names
}

// MainField returns the field that a task of this kind cannot do without: the
// one that selects the kind or, in an object, its first member.
func (k Kind) MainField() *Field {
	f := FieldAt(k.String())
	if f.IsObject() {
		return f.Members[0]
	}
	return f
}

// SetKind removes the fields that this kind cannot have. If the kind is
// selected by a bool it sets that; any other still needs its MainField.
func (s *Spec) SetKind(kind Kind) {
	for _, f := range topFields {
		if !f.IsFor(kind) {
			f.Set(s, f.New())
		}
	}
	if f := kind.MainField(); f.Type == TypeBool {
		f.Set(s, reflect.ValueOf(true))
	}
}

// Kind returns the task's kind. A definition that selects none, such as that
// of a deleted task, counts as a command.
func (s *Spec) Kind() Kind {
	for i := range kinds {
		if kinds[i].selected(s) {
			return Kind(i)
		}
	}
	return KindCommand
}

// HasKind reports whether the definition says what to run.
func (s *Spec) HasKind() bool { return kinds[s.Kind()].selected(s) }

// Summary says what the task runs. It may hold credentials, unless the
// definition came from HideSpec.
func (s *Spec) Summary() string { return kinds[s.Kind()].summary(s) }

// Target condenses what a run is aimed at into one number: the host and port
// of a request, or the name of a function. It is zero for a command.
func (s *Spec) Target() int64 {
	if target := kinds[s.Kind()].target; target != nil {
		return target(s)
	}
	return 0
}

// FuncTarget is the Target of the tasks that call the function of this name.
func FuncTarget(name string) int64 { return hash(name) }

// hostTarget reads the text, since a URL with secrets does not parse.
func hostTarget(address string) int64 {
	host := address
	if _, rest, found := strings.Cut(host, "://"); found {
		host = rest
	}
	if end := strings.IndexAny(host, "/?#"); end >= 0 {
		host = host[:end]
	}
	return hash(strings.ToLower(host[strings.LastIndexByte(host, '@')+1:]))
}
