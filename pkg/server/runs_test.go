package server_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/engine"
	"github.com/tickrun/tickrun/pkg/service/servicetest"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// gate returns a command that ends once open is called.
func gate(t *testing.T) (command string, open func()) {
	path := filepath.Join(t.TempDir(), "open")
	return fmt.Sprintf("until [ -e '%s' ]; do sleep 0.05; done", path), func() {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Error(err)
		}
	}
}

func (n node) awaitOutcome(name string, number int, want task.Outcome) {
	n.t.Helper()
	n.eventually(fmt.Sprintf("%s#%d is %s", name, number, want), func() bool {
		r := n.send(fmt.Sprintf("GET %s/runs/%d", taskPath(name), number), "")
		return r.status == 200 && as[task.Run](r).Outcome == want
	})
}

func TestTickRunsWhatIsDueAndHistoryShowsIt(t *testing.T) {
	eachDatabase(t, func(t *testing.T, n node) {
		hour := n.startOfHour()
		n.define(`{"name": "good", "schedule": "@hourly", "command": "printf 'a\\000\\377z'"}`,
			`{"name": "bad", "schedule": "@hourly", "command": "exit 3"}`)
		n.Advance(2 * time.Hour)
		ticker := n.as(servicetest.TickToken)
		equal(t, "tick", as[api.TickResult](ticker.send("POST /tick?window=0", "<any body>").want(200)),
			api.TickResult{Claimed: 2, Succeeded: 1, Failed: 1})
		ticker.send("POST /tick", "").want(200, `"claimed":0`)

		bad := n.task("bad")
		equal(t, "totals", bad.Totals, api.Totals{Runs: 1, Failures: 1, Missed: 1})
		equal(t, "state", fmt.Sprint(bad.Status, bad.LastOutcome, bad.Recent, bad.ConsecutiveFailures),
			fmt.Sprint(api.TaskStatusFailed, task.Failed, []string{"failed"}, 1))
		n.send("GET /v1/status", "").want(200, `"summary":"1 task is failing."`, `"healthy":false`)

		equal(t, "output", n.send("GET /v1/tasks/good/runs/1/output", "").want(200).body, "a\x00\xffz")
		later := hour.Add(3 * time.Hour).Format(time.RFC3339)
		for query, want := range map[string]int{
			"": 2, "task=good": 1, "outcome=failed": 1, "outcome=running": 0, "since=" + later: 0, "until=" + later: 2,
		} {
			equal(t, query, len(get[api.RunPage](n, "/v1/runs?"+query).Runs), want)
		}
		equal(t, "second page", len(get[api.RunPage](n, "/v1/runs?cursor="+get[api.RunPage](n, "/v1/runs?limit=1").
			NextCursor).Runs), 1)

		n.send("DELETE /v1/tasks/bad", "").want(204)
		n.send("GET /v1/tasks/bad/runs/1", "").want(200, `"exit_code":3`)
		n.send("GET /v1/tasks/bad/runs/2", "").want(404, "the latest is #1")
	})
}

func TestRunIsFollowedRefusedAndCanceledFromAnotherNode(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) {
		a, b := startOn(t, url, servicetest.Options{}),
			startOn(t, url, servicetest.Options{Engine: engine.Options{Node: "beta"}})
		wait, open := gate(t)
		a.define(fmt.Sprintf(`{"name": "x", "command": "printf one; %s; printf two; sleep 600"}`, wait))
		a.hang("x")
		b.send("POST /v1/tasks/x/run", "").want(409, "already running", "alpha")
		b.send("GET /v1/runs", "").want(200, `"outcome":"running"`)
		equal(t, "alpha's runs", get[api.Status](b, "/v1/status").Nodes[0].Running, 1)

		seen, offset := "", "0"
		follow := func(want string) {
			b.eventually("the output is "+want, func() bool {
				r := b.send("GET /v1/tasks/x/runs/1/output?offset="+offset, "").want(200)
				seen, offset = seen+r.body, r.header.Get(api.NextOffsetHeader)
				return seen+" "+r.header.Get(api.OutcomeHeader) == want
			})
		}
		follow("one running")
		open()
		follow("onetwo running")
		b.send("POST /v1/tasks/x/cancel?number=7", "").want(409)
		b.send("POST /v1/tasks/x/cancel?number=1", "").want(202, `"number":1`)
		follow("onetwo canceled")
		b.send("POST /v1/tasks/x/cancel", "").want(409)
	})
}

func TestManualRunAnswersWithItsResult(t *testing.T) {
	n := start(t)
	n.define(`{"name": "x", "enabled": false, "command": "echo $TICKRUN_SLOT; exit 4"}`)
	n.send("POST /v1/tasks/x/run?slot=2026-05-01T08:00:00%2B08:00", "").
		want(200, `"outcome":"failed"`, `"exit_code":4`, `"cause":"manual"`)
	n.send("GET /v1/tasks/x/runs/1/output", "").want(200, "2026-05-01T00:00:00Z")
}

func TestManualRunQueuesBehindARun(t *testing.T) {
	n := start(t)
	wait, open := gate(t)
	n.define(fmt.Sprintf(`{"name": "x", "overlap": "queue", "command": %q}`, wait))
	n.hang("x")
	n.send("POST /v1/tasks/x/run", "").want(202, `"state":"queued"`, `"number":2`)
	n.send("GET /v1/tasks/x/runs/2", "").want(404, "not started yet")
	open()
	n.awaitOutcome("x", 2, task.Succeeded)
}

func TestManualRunIsLeftForANodeThatCanRunIt(t *testing.T) {
	t.Parallel()
	url := databases.SQLite(t)
	front := startOn(t, url, servicetest.Options{NoCommands: true, Engine: engine.Options{Budget: 5 * time.Minute}})
	front.define(`{"name": "x", "command": "true"}`)
	front.send("POST /v1/tasks/x/run", "").want(202, `"state":"waiting"`, `"number":1`, "--no-commands")
	front.send("GET /v1/status", "").want(200, `"budget":"5m"`, `"commands":false`)

	startOn(t, url, servicetest.Options{Engine: engine.Options{Node: "worker"}}).send("POST /tick?window=0", "").
		want(200, `"succeeded":1`)
	front.send("GET /v1/tasks/x/runs/1", "").want(200, `"node":"worker"`)
}

func TestDeletedTasksRunCanStillBeCanceled(t *testing.T) {
	n := start(t)
	n.define(`{"name": "gone", "command": "sleep 600"}`)
	n.hang("gone")
	n.send("DELETE /v1/tasks/gone", "").want(204)
	n.send("POST /v1/tasks/gone/cancel", "").want(202)
	n.awaitOutcome("gone", 1, task.Canceled)
}

func TestTickerThatHangsUpStopsNothing(t *testing.T) {
	n := start(t)
	wait, open := gate(t)
	n.startOfHour()
	n.define(fmt.Sprintf(`{"name": "x", "schedule": "@hourly", "command": %q}`, wait))
	n.Advance(time.Hour)

	ctx, hangUp := context.WithCancel(t.Context())
	gone := make(chan error)
	go func() {
		_, err := must(api.Connect(n.url, api.Credentials{Token: servicetest.TickToken})).TickWithResponse(ctx, nil)
		gone <- err
	}()
	n.awaitOutcome("x", 1, task.Running)
	hangUp()
	if <-gone == nil {
		t.Error("the tick answered before its run ended")
	}
	n.send("POST /tick?wait=false", "").want(202)
	open()
	n.awaitOutcome("x", 1, task.Succeeded)
	equal(t, "runs", n.task("x").RunNumber, 1)
}

func TestTicksAndRunsOutliveTheServersTimeouts(t *testing.T) {
	t.Parallel()
	url := databases.SQLite(t)
	n := startOn(t, url, servicetest.Options{})
	hasty := startOn(t, url, servicetest.Options{}, func(s *http.Server) {
		s.ReadTimeout, s.WriteTimeout = time.Second, time.Second
	})
	n.startOfHour()
	n.define(`{"name": "x", "schedule": "@hourly", "command": "sleep 1.2"}`)
	hasty.Advance(2 * time.Hour)
	hasty.send("POST /tick?window=0", "{}").want(200, `"succeeded":1`)
	hasty.send("POST /v1/tasks/x/run", "{}").want(200, `"outcome":"succeeded"`)
}

func TestSweepReportsLiveRunsAndCancelsThemByForce(t *testing.T) {
	eachDatabase(t, func(t *testing.T, n node) {
		n.define(`{"name": "x", "command": "sleep 600"}`)
		n.hang("x")
		n.Advance(5 * time.Second)
		n.send("POST /sweep", "").want(200, `"live":[]`, `"swept":0`)
		n.send("POST /sweep?force=true", "").want(400, "older_than")
		n.send("POST /sweep?force=true&older_than=1h", "").want(200, `"canceled":[]`)
		n.send("POST /sweep?older_than=2s", "").want(200, `"live":[{"task":"x"`, `"canceled":[]`)
		n.send("POST /sweep?older_than=2s&force=true", "").want(200, `"canceled":[{"task":"x"`, `"live":[]`)
		n.awaitOutcome("x", 1, task.Canceled)
	})
}

func TestSweepListsTheRunsOfALapsedLease(t *testing.T) {
	n := start(t)
	n.define(`{"name": "x", "schedule": "@every 1s", "command": "true"}`)
	n.Advance(time.Minute)
	// A living node would renew, so the holder is one that only ever claims.
	lease, err := n.Store.Acquire(t.Context(), "gone")
	if err != nil {
		t.Fatal(err)
	}
	err = n.Store.Update(t.Context(), func(tx *store.Tx) error {
		_, err := tx.ChangeTask("x", func(x *task.Task) error {
			x.Claim(tx.Now, lease.Holder())
			return nil
		})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	n.Advance(time.Hour)
	result := as[api.SweepResult](n.send("POST /sweep", "").want(200))
	if result.Swept != 1 || result.Lost[0].Outcome != task.Lost {
		t.Fatalf("one sweep gave %+v, want the run as lost", result)
	}
	n.send("GET /v1/audit", "").want(200, "run #1 on gone recorded as lost")
}
