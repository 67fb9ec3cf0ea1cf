package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"
)

// ErrUnknownField marks a definition that a later build wrote. To run it without
// that field would do something else than was asked, and to save it would lose it.
var ErrUnknownField = errors.New("this version of Tickrun does not know its field")

// decodeWhole is decode, except that it fails on a field that into lacks.
func decodeWhole(text []byte, into any) error {
	rest, err := json.Parse(text, into, json.DisallowUnknownFields)
	if err == nil && len(rest) > 0 {
		return errors.New("text follows the value")
	}
	if err != nil {
		// The library has no type for this error.
		if _, field, found := strings.Cut(err.Error(), "json: unknown field "); found {
			return fmt.Errorf("%w %.100s; upgrade trigger", ErrUnknownField, field)
		}
	}
	return err
}

// decodeKeeping is decode for what changes too often to be left alone. It
// returns the members of the object that T lacks, for withUnknown.
func decodeKeeping[T any](text []byte, into *T) (unknown string, err error) {
	if err := decodeWhole(text, into); !errors.Is(err, ErrUnknownField) {
		return "", err
	}
	var members map[string]json.RawMessage
	if err := errors.Join(decode(text, into), decode(text, &members)); err != nil {
		return "", err
	}
	var kept []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		key := encode(name) + ":"
		if errors.Is(decodeWhole([]byte("{"+key+"null}"), new(T)), ErrUnknownField) {
			kept = append(kept, key+string(members[name]))
		}
	}
	return strings.Join(kept, ","), nil
}

// withUnknown adds to a JSON object the members that were stored in it and
// that this build does not know.
func withUnknown(object, members string) string {
	switch {
	case members == "":
		return object
	case object == "{}":
		return "{" + members + "}"
	}
	return object[:len(object)-1] + "," + members + "}"
}
