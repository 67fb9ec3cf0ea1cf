package server

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

// Whatever our entry-by-entry decoder accepts, the standard one reads alike.
func FuzzDecodeDefinitions(f *testing.F) {
	f.Add(`{"tasks": [{"name": "a", "timeout": "5s"}, {"name": "b", "http": {"url": "u"}}], ` +
		`"groups": [{"name": "g", "limit": 1}], "channels": null}`)
	f.Add(`{"tasks": [1, null, {"x": {}}, {"jitter": "5"}, {"retries": "a", "retries": 1}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		got, err := decodeDefinitions(httptest.NewRecorder(), request)
		if err != nil {
			return
		}
		var want task.Definitions
		if err := json.Unmarshal([]byte(body[strings.Index(body, "{"):strings.LastIndex(body, "}")+1]), &want); err != nil {
			t.Fatal(err)
		}
		if !sameList(got.Tasks, want.Tasks) || !sameList(got.Groups, want.Groups) || !sameList(got.Channels, want.Channels) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func sameList[T any](a, b []T) bool { return len(a)+len(b) == 0 || reflect.DeepEqual(a, b) }
