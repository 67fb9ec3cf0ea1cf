package server

import (
	"bytes"
	"encoding"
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

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/service"
	"github.com/tickrun/tickrun/pkg/task"
)

// Limits of a request's body, in bytes.
const (
	maxBody      = 8 << 20 // fits a task whose 1 MiB of stdin is all escapes
	maxApplyBody = 64 << 20
)

const timeFix = "write a time such as 2027-03-01T09:00:00Z"

// readJSON returns a body that is one well-formed JSON object. No body counts
// as an empty one. Content-Type is not looked at, so a bare curl -d works.
func readJSON(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, api.NewProblem(http.StatusRequestEntityTooLarge,
			"the body is over this route's limit of %d MiB; send less at once", limit>>20)
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	switch {
	case err != nil:
		return nil, api.NewProblem(http.StatusBadRequest, "the body did not arrive whole: %v", err)
	case len(data) == 0:
		return []byte("{}"), nil
	case !task.IsUTF8JSON(data):
		return nil, api.NewProblem(http.StatusBadRequest, "the body is not UTF-8; convert it")
	case data[0] != '{':
		return nil, api.NewProblem(http.StatusBadRequest,
			"the body is not a JSON object; for a YAML task file, use taskctl apply")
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
	return body, api.NewProblem(http.StatusBadRequest, "%s", diagnose(reflect.TypeFor[T](), data)[0])
}

func entryFaults(entry reflect.Type, section string, index int, object []byte) []task.Fault {
	var named struct{ Name string }
	_ = json.Unmarshal(object, &named) // a bad name is among the problems
	var faults []task.Fault
	for _, p := range diagnose(entry, object) {
		faults = append(faults, task.Fault{Section: section, Index: index, Name: named.Name, Problem: p})
	}
	return faults
}

// diagnose says why a JSON value is not a t. The decoder stops at its first
// error and seldom names the field, so this tries the fields one by one.
func diagnose(t reflect.Type, object []byte) []task.Problem {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil {
		return []task.Problem{{Message: "is not an object; write { } with its fields inside"}}
	}
	var problems []task.Problem
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		alone, _ := json.Marshal(map[string]json.RawMessage{name: fields[name]})
		err := strictDecoder(alone).Decode(reflect.New(t).Interface())
		if err != nil && len(problems) <= service.MaxFaults {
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
		return task.Problem{Field: field, Message: "is not an RFC 3339 time; " + timeFix}
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		message := "unknown field " + name + "; check its spelling against GET /openapi.yaml"
		return task.Problem{Field: field, Message: message}
	}
	return task.Problem{Field: field, Message: err.Error()}
}

func wanted(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return wanted(t.Elem())
	case t == reflect.TypeFor[task.Duration]():
		return `a duration with its unit, such as "90s"`
	case kind == reflect.String || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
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
