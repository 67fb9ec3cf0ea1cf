package service

import (
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestChangesAreDescribedWithoutHiddenValues(t *testing.T) {
	env := func(value string) task.Spec { return task.Spec{Env: map[string]string{"A": value}} }
	for want, specs := range map[string][2]task.Spec{
		`schedule: "@daily" -> "@hourly"; retries: unset -> 2`: {
			{Schedule: "@daily"}, {Schedule: "@hourly", Retries: 2, Tags: []string{}},
		},
		`enabled: unset -> false`:        {{}, {Enabled: new(false)}},
		`env changed`:                    {env("1"), env("2")},
		`env: unset -> {"A":"[hidden]"}`: {{}, env("2")},
		`http.url changed; http.body: unset -> "[hidden]"`: {
			{HTTP: &task.HTTP{URL: "http://h?1"}}, {HTTP: &task.HTTP{URL: "http://h?2", Body: "b"}},
		},
	} {
		if got := describeChange(specs[0], specs[1], task.HideSpec); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
