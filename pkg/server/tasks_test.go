package server_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/service/servicetest"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestTaskIsCreatedEditedAndDeleted(t *testing.T) {
	eachDatabase(t, func(t *testing.T, n node) {
		const body = `{"name": "backup", "schedule": "30 2 * * *", "command": "true"}`
		n.send("POST /v1/tasks", body).want(201, `"status":"idle"`, `"next_run_at"`, "No tick has come yet")
		n.send("POST /v1/tasks", body).want(409)

		read := n.send("GET /v1/tasks/backup", "").want(200)
		editor := n.with("If-Match", read.header.Get("ETag"))
		editor.send("PUT /v1/tasks/backup", read.body).want(200, `"version":1`)
		edited := strings.Replace(read.body, "30 2", "45 3", 1)
		n.send("PUT /v1/tasks/backup", edited).want(428)
		editor.send("PUT /v1/tasks/backup", edited).want(200, `"version":2`, "T03:45:00Z")
		editor.send("PUT /v1/tasks/backup", read.body).want(412)
		editor.send("DELETE /v1/tasks/backup", "").want(412)
		n.with("If-Match", `W/"2"`).send("PUT /v1/tasks/backup", `{"name": "other", "command": "true"}`).
			want(422, "cannot be renamed")
		n.with("If-Match", `"7", W/"2"`).send("DELETE /v1/tasks/backup", "").want(204)

		n.send("GET /v1/tasks/backup", "").want(404)
		n.send("POST /v1/tasks/backup/pause", "").want(404)
		n.send("POST /v1/tasks/backup/run", "").want(404)
		n.with("If-Match", "*").send("PUT /v1/tasks/backup", body).want(412)
		n.send("PUT /v1/tasks/backup", `{"command": "true"}`).want(201)
		editor.send("PUT /v1/tasks/backup", body).want(412) // the old task's version never comes back
	})
}

func TestOfEditorsAtOnceOnlyOneWins(t *testing.T) {
	eachDatabase(t, func(t *testing.T, n node) {
		n.define(`{"name": "x", "command": "true"}`)
		statuses := make([]int, 4)
		var wg sync.WaitGroup
		for i := range statuses {
			wg.Go(func() {
				statuses[i] = n.with("If-Match", `"1"`).send("PUT /v1/tasks/x", fmt.Sprintf(`{"command": "echo %d"}`, i)).status
			})
		}
		wg.Wait()
		equal(t, "statuses", slices.Sorted(slices.Values(statuses)), []int{200, 412, 412, 412})
	})
}

func TestAwkwardNamesAreDecodedOnce(t *testing.T) {
	n := start(t)
	client := must(api.Connect(n.url, api.Credentials{Token: servicetest.AdminToken}))
	for _, name := range []string{
		"nightly backup", "100%", "100%25", "%2F", "a%20b", "a b", "a+b", "why?", "#1", "同步订单", "a:b,c;d=e&f", "50% off, (x)",
		"...", `back\slash`,
	} {
		created := must(client.CreateTaskWithResponse(t.Context(), task.Spec{Name: name, Command: "true"}))
		equal(t, "by Location", get[api.Task](n, created.HTTPResponse.Header.Get("Location")).Name, name)
		equal(t, "by the client", must(client.GetTaskWithResponse(t.Context(), name)).JSON200.Name, name)
		equal(t, "runs", len(must(client.ListRunsWithResponse(t.Context(), &api.ListRunsParams{Task: name})).JSON200.Runs), 0)
	}
	equal(t, "escaped more than needed", get[api.Task](n, "/v1/tasks/%31%30%30%2525").Name, "100%25")
	n.send("GET /v1/tasks/a%2Fb", "").want(404, "there is no task")
	n.send("GET /v1/tasks/%FF%00", "").want(404, "there is no task")
}

func TestTasksAreFilteredSortedAndPaged(t *testing.T) {
	eachDatabase(t, func(t *testing.T, n node) {
		n.startOfHour()
		n.define(
			`{"name": "Alpha", "command": "exit 3", "tags": ["db"]}`,
			`{"name": "beta 5%", "command": "true", "tags": ["db"], "group": "g", "schedule": "@hourly"}`,
			`{"name": "gamma", "command": "true", "schedule": "5 * * * *"}`,
		)
		n.send("POST /v1/tasks/Alpha/run", "").want(200)
		n.send("POST /v1/tasks/Alpha/pause", "").want(200)
		n.Advance(10 * time.Minute)
		for query, want := range map[string][]string{
			"q=aLP": {"Alpha"}, "q=%25": {"beta 5%"}, "q=none": {}, "status=failed": {"Alpha"}, "status=running": {},
			"paused=true": {"Alpha"}, "paused=false&tag=db": {"beta 5%"}, "group=g": {"beta 5%"}, "overdue=true": {"gamma"},
			"sort=next_run": {"gamma", "beta 5%", "Alpha"}, "sort=last_run&limit=1": {"Alpha"},
			"sort=exectime&limit=1": {"Alpha"},
		} {
			equal(t, query, n.names(query), want)
		}
		equal(t, "second page", n.names("cursor="+get[api.TaskPage](n, "/v1/tasks?limit=2").NextCursor), []string{"gamma"})
	})
}

func TestParentCannotBeDeletedAlone(t *testing.T) {
	n := start(t)
	n.define(`{"name": "extract", "command": "true"}`, `{"name": "load", "command": "true", "after": ["extract"]}`)
	equal(t, "children", n.task("extract").Children, []string{"load"})
	n.send("DELETE /v1/tasks/extract", "").want(409, "load")
	n.send("DELETE /v1/tasks/load", "").want(204)
	n.send("DELETE /v1/tasks/extract", "").want(204)
}

func TestResumeNamesTheSlotsThatABackfillThenRuns(t *testing.T) {
	eachDatabase(t, func(t *testing.T, n node) {
		hour := n.startOfHour()
		n.define(`{"name": "x", "command": "true", "schedule": "@hourly"}`)
		n.send("POST /v1/tasks/x/pause", `{"reason": "moving"}`).want(200, `"paused":true`, "paused by TICKRUN_TOKEN: moving")
		n.define(`{"name": "x", "command": "true", "schedule": "@hourly", "description": "an apply keeps the pause"}`)
		n.Advance(3 * time.Hour)
		n.send("POST /tick?window=0", "").want(200, `"claimed":0`)

		passed := as[api.Resumed](n.send("POST /v1/tasks/x/resume", "").want(200)).Passed
		equal(t, "passed", passed, &api.Slots{Count: 3, From: hour.Add(time.Hour), To: hour.Add(3*time.Hour + time.Second)})
		n.send("POST /v1/tasks/x/resume", "").want(200, `"was_paused":false`)

		span := fmt.Sprintf(`{"from": %q, "to": %q`, passed.From.Format(time.RFC3339), passed.To.Format(time.RFC3339))
		n.send("POST /v1/tasks/x/backfill", span+`, "dry_run": true}`).want(200, `"count":3`)
		n.send("DELETE /v1/tasks/x/backfill", "").want(409)
		n.send("POST /v1/tasks/x/backfill", span+"}").want(200)
		n.send("POST /v1/tasks/x/backfill", span+"}").want(409, "under way")
		equal(t, "progress", n.task("x").Backfill.Remaining, 3)
		n.send("DELETE /v1/tasks/x/backfill", "").want(200, `"remaining":3`)
		n.send("POST /v1/tasks/x/backfill", span+"}").want(200)
		n.send("POST /tick?window=0", "").want(200, `"succeeded":3`)
		equal(t, "last slot", get[task.Run](n, "/v1/tasks/x/runs/3").Slot, hour.Add(3*time.Hour))
	})
}

func TestBulkPauseIsAllOrNothing(t *testing.T) {
	n := start(t)
	n.define(`{"name": "a", "command": "true", "tags": ["db"]}`, `{"name": "b", "command": "true"}`)
	n.send("POST /v1/pause", `{"names": ["a", "typo"]}`).want(404, "typo")
	n.send("POST /v1/pause", `{"tag": "typo"}`).want(404, "typo")
	n.send("POST /v1/pause", `{}`).want(400, "exactly one")
	n.send("POST /v1/pause", `{"all": true, "tag": "db"}`).want(400, "exactly one")
	n.send("POST /v1/pause", `{"all": true, "reason": "a\u001b[2J"}`).want(400, "one line")
	equal(t, "after refusals", n.names("paused=true"), []string{})

	n.send("POST /v1/pause", `{"tag": "db", "for": "1h"}`).want(200, `"count":1`, `"until"`)
	equal(t, "by tag", n.names("paused=true"), []string{"a"})
	n.Advance(time.Hour)
	equal(t, "an hour later", n.names("paused=true"), []string{})
}

func TestPauseOfAllHoldsLaterTasksAndLeavesSinglePauses(t *testing.T) {
	eachDatabase(t, func(t *testing.T, n node) {
		n.define(`{"name": "own", "command": "true"}`, `{"name": "plain", "command": "true"}`)
		n.send("POST /v1/pause", `{"names": ["own", "own"]}`).want(200, `"count":1`)
		n.send("POST /v1/pause", `{"all": true, "reason": "freeze"}`).want(200, `"count":2`)
		n.define(`{"name": "later", "command": "true"}`)
		equal(t, "later is held", n.task("later").Pause.All, true)
		equal(t, "status", get[api.Status](n, "/v1/status").PauseAll.Reason, "freeze")

		equal(t, "resumed", as[api.BulkResumed](n.send("POST /v1/resume", `{"all": true}`).want(200)),
			api.BulkResumed{Count: 2, Tasks: []api.Resumed{{Task: "own", WasPaused: true, StillPaused: true}}})
		n.define(`{"name": "last", "command": "true"}`)
		equal(t, "still paused", n.names("paused=true"), []string{"own"})
	})
}
