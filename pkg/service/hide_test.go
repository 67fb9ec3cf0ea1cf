package service

import (
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestHideURL(t *testing.T) {
	for address, want := range map[string][2]string{
		"https://shop.example":                     {"https://shop.example", "https://shop.example"},
		"https://shop.example/a/@b?key=1":          {"https://shop.example/a/@b?[hidden]", "https://shop.example/[hidden]?[hidden]"},
		"https://me:p@ss@shop.example:8443/#key":   {"https://[hidden]@shop.example:8443/#[hidden]", "https://[hidden]@shop.example:8443/#[hidden]"},
		"https://me:${secret:P}@shop.example/sync": {"https://[hidden]@shop.example/sync", "https://[hidden]@shop.example/[hidden]"},
		"${secret:BASE}/sync?next=http://x":        {"${secret:BASE}/sync?[hidden]", "${secret:BASE}/[hidden]?[hidden]"},
	} {
		if got := [2]string{hideURL(address, true), hideURL(address, false)}; got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func TestChangesAreDescribedWithoutHiddenValues(t *testing.T) {
	for want, specs := range map[string][2]task.Spec{
		`schedule: "@daily" -> "@hourly"; retries: unset -> 2`: {{Schedule: "@daily"}, {Schedule: "@hourly", Retries: 2, Tags: []string{}}},
		`enabled: unset -> false`:                              {{}, {Enabled: new(false)}},
		`env changed`:                                          {{Env: map[string]string{"A": "1"}}, {Env: map[string]string{"A": "2"}}},
		`env: unset -> {"A":"[hidden]"}`:                       {{}, {Env: map[string]string{"A": "2"}}},
		`http.url changed; http.body: unset -> "[hidden]"`:     {{HTTP: &task.HTTP{URL: "http://h?1"}}, {HTTP: &task.HTTP{URL: "http://h?2", Body: "b"}}},
	} {
		if got := describeChange(specs[0], specs[1], hideSpec); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
