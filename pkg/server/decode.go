package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/service"
	"github.com/tickrun/tickrun/pkg/task"
)

// Limits of a request's body, in bytes.
const (
	maxBody      = 8 << 20 // fits a task whose 1 MiB of stdin is all escapes
	maxApplyBody = 64 << 20
)

const timeMend = "write a time such as 2027-03-01T09:00:00Z"

// readJSON returns a body that is one well-formed JSON object. No body counts
// as an empty one. Content-Type is not looked at, so a bare curl -d works.
func readJSON(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, api.NewProblem(http.StatusRequestEntityTooLarge, "the body is over this route's limit of %d MiB; send less at once", limit>>20)
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	switch {
	case err != nil:
		return nil, api.NewProblem(http.StatusBadRequest, "the body did not arrive whole: %v", err)
	case len(data) == 0:
		return []byte("{}"), nil
	case !utf8.Valid(data):
		return nil, api.NewProblem(http.StatusBadRequest, "the body is not UTF-8; convert it")
	case data[0] != '{':
		return nil, api.NewProblem(http.StatusBadRequest, "the body is not a JSON object; for a YAML task file, use taskctl apply")
	case !json.Valid(data):
		err := json.Unmarshal(data, new(struct{}))
		syntax, _ := errors.AsType[*json.SyntaxError](err)
		return nil, api.NewProblem(http.StatusBadRequest, "the body is not valid JSON: %v, at byte %d", err, syntax.Offset)
	}
	return data, nil
}

func strictDecoder(data []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder
}

// decode reads a request's small JSON body.
func decode[T any](w http.ResponseWriter, r *http.Request) (body T, err error) {
	data, err := readJSON(w, r, maxBody)
	if err != nil || strictDecoder(data).Decode(&body) == nil {
		return body, err
	}
	return body, api.NewProblem(http.StatusBadRequest, "%s", diagnose[T](data)[0])
}

// decodeSpec reads a definition. It may come with the read-only fields of a
// task that was read back.
func decodeSpec(w http.ResponseWriter, r *http.Request) (task.Spec, error) {
	data, err := readJSON(w, r, maxBody)
	if err != nil {
		return task.Spec{}, err
	}
	var body api.Task
	if strictDecoder(data).Decode(&body) != nil {
		return task.Spec{}, service.Invalid(entryFaults[api.Task](task.SectionTasks, 0, data))
	}
	return body.Spec, nil
}

// decodeDefinitions goes entry by entry, so that each fault has its place and
// a list past its limit is refused before it fills the memory.
func decodeDefinitions(w http.ResponseWriter, r *http.Request) (defs task.Definitions, err error) {
	data, err := readJSON(w, r, maxApplyBody)
	if err != nil {
		return defs, err
	}
	d := &sections{data: data, decoder: strictDecoder(data)}
	seen := map[json.Token]bool{}
	for d.token(); d.decoder.More() && err == nil; {
		switch section := d.token(); {
		case seen[section]:
			err = api.NewProblem(http.StatusBadRequest, "the body has %s twice; join the two lists", section)
		case section == task.SectionTasks:
			seen[section] = true
			defs.Tasks, err = decodeSection[task.Spec](d, task.SectionTasks, task.MaxTasks)
		case section == task.SectionGroups:
			seen[section] = true
			defs.Groups, err = decodeSection[task.Group](d, task.SectionGroups, task.MaxGroups)
		case section == task.SectionChannels:
			seen[section] = true
			defs.Channels, err = decodeSection[task.Channel](d, task.SectionChannels, task.MaxChannels)
		default:
			err = api.NewProblem(http.StatusBadRequest, "unknown field %s; the body takes tasks, groups and channels", task.Quote(fmt.Sprint(section)))
		}
	}
	switch {
	case err != nil:
		return defs, err
	case !seen[task.SectionTasks]:
		// With prune, an empty body would otherwise delete everything.
		return defs, api.NewProblem(http.StatusBadRequest, `the body has no tasks; send {"tasks": [...]}, with an empty list for none`)
	case len(d.faults) > 0:
		return defs, service.Invalid(d.faults)
	}
	return defs, nil
}

// sections walks JSON that is known to be well formed.
type sections struct {
	data    []byte
	decoder *json.Decoder
	faults  []task.Fault
}

func (d *sections) token() json.Token {
	token, _ := d.decoder.Token()
	return token
}

func decodeSection[T any](d *sections, section string, limit int) ([]T, error) {
	if start := d.token(); start == nil {
		return nil, nil
	} else if start != json.Delim('[') {
		return nil, api.NewProblem(http.StatusBadRequest, "%s is not a list; put its entries in [ ]", section)
	}
	// Every entry has a name. Left to grow, a long list would be copied five times over.
	entries := slices.Grow([]T(nil), min(bytes.Count(d.data[d.decoder.InputOffset():], []byte(`"name"`)), limit))
	for d.decoder.More() {
		if len(entries) == limit {
			return nil, api.NewProblem(http.StatusRequestEntityTooLarge, "the body has more than %d %s; apply at most that many at once", limit, section)
		}
		index, start := len(entries), d.decoder.InputOffset()
		entries = append(entries, *new(T))
		if d.decoder.Decode(&entries[index]) != nil && len(d.faults) <= service.MaxFaults {
			raw := bytes.TrimLeft(d.data[start:d.decoder.InputOffset()], ", \t\r\n")
			d.faults = append(d.faults, entryFaults[T](section, index, raw)...)
		}
	}
	d.token()
	return entries, nil
}

func entryFaults[T any](section string, index int, object []byte) []task.Fault {
	var named struct{ Name string }
	_ = json.Unmarshal(object, &named) // a bad name is among the problems
	var faults []task.Fault
	for _, p := range diagnose[T](object) {
		faults = append(faults, task.Fault{Section: section, Index: index, Name: named.Name, Problem: p})
	}
	return faults
}

// diagnose says why a JSON value is not a T. The decoder stops at its first
// error and seldom names the field, so this tries the fields one by one.
func diagnose[T any](object []byte) []task.Problem {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil {
		return []task.Problem{{Message: "is not an object; write { } with its fields inside"}}
	}
	var problems []task.Problem
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		alone, _ := json.Marshal(map[string]json.RawMessage{name: fields[name]})
		if err := strictDecoder(alone).Decode(new(T)); err != nil && len(problems) <= service.MaxFaults {
			problems = append(problems, fieldProblem(name, err))
		}
	}
	if len(problems) == 0 {
		return []task.Problem{{Message: "has a field twice; keep one"}}
	}
	return problems
}

func fieldProblem(field string, err error) task.Problem {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		path := strings.TrimPrefix(strings.TrimPrefix(wrong.Field, "Spec."), "TaskState.")
		kind, _, _ := strings.Cut(wrong.Value, " ")
		return task.Problem{Field: path, Message: fmt.Sprintf("cannot be a JSON %s; write %s", kind, wanted(wrong.Type))}
	}
	if _, ok := errors.AsType[*time.ParseError](err); ok {
		return task.Problem{Field: field, Message: "is not an RFC 3339 time; " + timeMend}
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return task.Problem{Field: field, Message: "unknown field " + name + "; check its spelling against GET /openapi.yaml"}
	}
	return task.Problem{Field: field, Message: err.Error()}
}

func wanted(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return wanted(t.Elem())
	case t == reflect.TypeFor[task.Duration]():
		return `a duration with its unit, such as "90s"`
	case kind == reflect.String:
		return "text in quotes"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Map || kind == reflect.Struct:
		return "an object"
	}
	return "a whole number"
}
