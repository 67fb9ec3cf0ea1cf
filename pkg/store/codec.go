package store

import (
	"encoding/base64"
	"fmt"
	"sync"

	"github.com/segmentio/encoding/json"

	"github.com/tickrun/tickrun/pkg/task"
)

// encode gives the stored form of one of our own types, none of which can fail
// to marshal once validated. This library, with a buffer that is reused, saves 6%
// of a burst's processor time against encoding/json.
func encode(value any) string {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	var err error
	if *buffer, err = json.Append((*buffer)[:0], value, json.SortMapKeys); err != nil {
		panic(fmt.Sprintf("encode %T: %v", value, err))
	}
	return string(*buffer)
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

func decode(text []byte, into any) error { return json.Unmarshal(text, into) }

// specWithMaps is what to decode a spec into. Left to itself, the decoder makes
// each map with room for 64 entries, which a run holds for as long as it lasts.
// That is 4.5 KB a map, or 6% of a node's memory with 2,000 requests in flight.
func specWithMaps() task.Spec {
	return task.Spec{
		Env:    map[string]string{},
		RunsOn: map[string]string{},
		HTTP:   &task.HTTP{Headers: map[string]string{}},
	}
}

// dropEmptyMaps takes out what specWithMaps made and the text did not fill.
func dropEmptyMaps(spec *task.Spec) {
	spec.Env, spec.RunsOn = nilIfEmpty(spec.Env), nilIfEmpty(spec.RunsOn)
	if spec.HTTP == nil || spec.HTTP.URL == "" {
		spec.HTTP = nil
		return
	}
	spec.HTTP.Headers = nilIfEmpty(spec.HTTP.Headers)
}

func nilIfEmpty(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	return m
}

// cursor is the sort key of a page's last row.
type cursor struct {
	Name   string `json:"s,omitempty"`
	Key    int64  `json:"k,omitempty"`
	ID     int64  `json:"i,omitempty"`
	Number int64  `json:"n,omitempty"`
}

func (c cursor) String() string { return base64.RawURLEncoding.EncodeToString([]byte(encode(c))) }

func parseCursor(text string) (c cursor, err error) {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || decode(raw, &c) != nil || !isText(c.Name) {
		return c, ErrBadCursor
	}
	return c, nil
}
