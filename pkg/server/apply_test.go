package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

func (n node) faults(line, body string) (places []string) {
	n.t.Helper()
	for _, f := range as[api.Problem](n.send(line, body).want(422)).Faults {
		places = append(places, fmt.Sprintf("%s[%d] %s %s", f.Section, f.Index, f.Name, f.Field))
	}
	return places
}

func TestExportThenApplyChangesNothing(t *testing.T) {
	eachDatabase(t, func(t *testing.T, n node) {
		n.send("POST /v1/apply", sensitive).want(200, `"created":2`)
		n.send("POST /v1/apply", `{"groups": [{"name": "报表", "limit": 2}], "tasks": [{
			"name": "全部", "description": "<b>&", "tags": ["a"], "enabled": false,
			"schedule": "@every 90s", "timezone": "Asia/Shanghai", "jitter": "5s",
			"starts_at": "2027-01-01T00:00:00+08:00", "after": ["command"], "command": "a > b",
			"timeout": "48h", "retries": 1, "retry_on": ["lost"],
			"missed": "all", "overlap": "queue", "group": "报表", "notify": ["hook"]}]}`).want(200, `"created":1`)
		export, audit := n.send("GET /v1/export", "").want(200).body, n.send("GET /v1/audit", "").body

		n.send("POST /v1/apply?prune=true", export).want(200, `"unchanged":3`, `"tasks":[]`, `"groups":[]`, `"channels":[]`)
		equal(t, "export", n.send("GET /v1/export", "").body, export)
		equal(t, "audit", n.send("GET /v1/audit", "").body, audit)
		equal(t, "version", n.task("全部").Version, 1)
	})
}

func TestConfirmedPruneDeletesOnlyWhatWasShown(t *testing.T) {
	eachDatabase(t, func(t *testing.T, n node) {
		n.define(`{"name": "edited", "command": "old"}`, `{"name": "gone", "command": "true"}`)
		wanted := file(`{"name": "edited", "command": "new"}`, `{"name": "added", "command": "true"}`)
		shown := as[api.ApplyResult](n.send("POST /v1/apply?prune=true&dry_run=true", wanted).want(200))
		equal(t, "dry run", shown.Tasks, []api.TaskChange{
			{Name: "edited", Action: "update", Before: &task.Spec{Name: "edited", Command: "old"},
				After: &task.Spec{Name: "edited", Command: "new"}},
			{Name: "added", Action: "create", After: &task.Spec{Name: "added", Command: "true"}},
			{Name: "gone", Action: "delete", Before: &task.Spec{Name: "gone", Command: "true"}},
		})

		n.define(`{"name": "meanwhile", "command": "true"}`)
		n.send("POST /v1/apply?prune=true&prune_digest="+shown.PruneDigest, wanted).want(409)
		equal(t, "after the refusal", n.names(""), []string{"edited", "gone", "meanwhile"})

		n.send("DELETE /v1/tasks/meanwhile", "").want(204)
		n.send("POST /v1/apply?prune=true&prune_digest="+shown.PruneDigest, wanted).
			want(200, `"created":1`, `"updated":1`, `"deleted":1`)
		equal(t, "after the apply", n.names(""), []string{"added", "edited"})
	})
}

func TestAllFaultsComeAtOnceAndNothingIsApplied(t *testing.T) {
	n := start(t)
	n.define(`{"name": "first", "command": "true"}`, `{"name": "second", "command": "true", "after": ["first"]}`)
	equal(t, "faults", n.faults("POST /v1/apply", `{"groups": [{"name": "g", "limit": 0}], "tasks": [
		{"name": "good", "command": "true", "after": ["second"]},
		{"name": "first", "command": "true", "after_failure": ["second"]},
		{"name": "orphan", "command": "true", "after": ["nobody"], "notify": ["nowhere"]},
		{"name": "past", "command": "true", "schedule": "@at 2020-01-01T00:00:00Z"},
		{"name": "bad", "command": "true", "schedule": "61 * * * *"},
		{"name": "good", "command": "true"}]}`),
		[]string{"tasks[1] first after_failure", "tasks[2] orphan after", "tasks[2] orphan notify", "tasks[3] past schedule",
			"tasks[4] bad schedule", "tasks[5] good name", "groups[0] g limit"})
	equal(t, "a parent that prune would take",
		n.faults("POST /v1/apply?prune=true", file(`{"name": "second", "command": "true", "after": ["first"]}`)),
		[]string{"tasks[0] second after"})
	equal(t, "tasks", n.names(""), []string{"first", "second"})
}

func TestUndecodableFieldsAreFaultsWithTheirPlace(t *testing.T) {
	n := start(t)
	equal(t, "faults", n.faults("POST /v1/apply", file(
		`{"name": "ok", "command": "true"}`,
		`{"name": "a", "comand": "true", "timeout": "30", "jitter": 5}`,
		`{"name": "b", "http": {"url": 7}, "starts_at": "tomorrow", "status": "idle"}`,
		`"text"`,
	)), []string{"tasks[1] a comand", "tasks[1] a jitter", "tasks[1] a timeout", "tasks[2] b http.url",
		"tasks[2] b starts_at", "tasks[2] b status", "tasks[3]  "})
	equal(t, "one task", n.faults("POST /v1/tasks", `{"name": "a", "retries": "3", "status": "idle"}`),
		[]string{"tasks[0] a retries"})

	many := as[api.Problem](n.send("POST /v1/apply", file(strings.Repeat(`{"x": 1},`, 2000)+"{}")).
		want(422, "more than 1000 faults"))
	equal(t, "faults listed", len(many.Faults), 1000)
}

func TestOneOffThatHasRunCanBeAppliedAgain(t *testing.T) {
	n := start(t)
	oneOff := func(description string, at time.Time) string {
		return fmt.Sprintf(`{"name": "once", "description": %q, "command": "true", "schedule": "@at %s"}`, description,
			at.Format(time.RFC3339))
	}
	at := n.startOfHour().Add(time.Hour)
	n.define(oneOff("", at))
	n.Advance(time.Hour)
	n.send("POST /tick?window=0", "").want(200, `"succeeded":1`)
	n.define(oneOff("", at))
	n.define(oneOff("done", at))
	n.send("POST /v1/apply", file(oneOff("done", at.Add(-time.Minute)))).want(422, "in the past")
}

func TestApplyWarnsOfTasksThatNoNodeCanRun(t *testing.T) {
	n := start(t)
	result := as[api.ApplyResult](n.send("POST /v1/apply", file(
		`{"name": "here", "command": "true", "runs_on": {"node": "alpha"}}`,
		`{"name": "mars", "command": "true", "schedule": "@daily", "runs_on": {"region": "mars"}}`)).want(200))
	if w := result.Warnings; len(w) != 1 || w[0].Index != 1 || w[0].Message != n.task("mars").Problem {
		t.Errorf("got %+v", w)
	}
	equal(t, "status", get[api.Status](n, "/v1/status").Tasks.Unrunnable, 1)
}
