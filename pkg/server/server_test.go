package server_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/service/servicetest"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	n := start(t)
	n.define(`{"name": "x", "command": "true"}`)
	for _, c := range []struct {
		line, body string
		status     int
		says       string
	}{
		{"POST /v1/apply?dryrun=true&prune=true", file(), 400, "takes dry_run, prune"},
		{"POST /v1/apply?dry_run=yes&prune=true", file(), 400, "dry_run"},
		{"POST /v1/apply?dry_run&prune=true", file(), 400, "dry_run"},
		{"POST /v1/apply?prune=true&dry_run=false&dry_run=true", file(), 400, "dry_run"},
		{"POST /v1/apply?prune=true&dry_run=true;", file(), 400, "malformed"},
		{"POST /v1/tasks/x/cancel", `{"number": 999}`, 400, "takes no body; its query parameters are: number"},
		{"DELETE /v1/tasks/x", "dry_run=true", 400, "takes no body"},
		{"POST /v1/tasks/x/resume", " {} ", 200, `"x"`},
		{"POST /sweep", `{"sent by": "a scheduler"}`, 200, "{"},
		{"POST /v1/apply?prune=true", "", 400, "no tasks"},
		{"POST /v1/apply?prune=true", `{"tasks": [], "tasks": []}`, 400, "twice"},
		{"POST /v1/apply?prune=true", file() + file(), 400, "not valid JSON"},
		{"POST /v1/apply", `{"task": []}`, 400, "unknown field"},
		{"POST /v1/apply", `{"tasks": {}}`, 400, "not a list"},
		{"POST /v1/apply", "tasks:\n  - name: x", 400, "taskctl apply"},
		{"POST /v1/apply", `{"tasks": ` + strings.Repeat("[", 20_000), 400, "depth"},
		{"POST /v1/apply", `{"groups": [` + strings.Repeat("{},", task.MaxGroups) + `{}]}`, 413, "more than 10000 groups"},
		{"POST /v1/tasks", `{"name": "caf` + "\xe9" + `"}`, 400, "not UTF-8"},
		{"POST /v1/tasks", `{"name": "` + strings.Repeat("x", 8<<20) + `"}`, 413, "8 MiB"},
		{"POST /v1/tasks/x/pause", `{"for": "10"}`, 400, "has no unit"},
		{"POST /v1/tasks/x/pause", `{"until": "later"}`, 400, "unknown field"},
		{"POST /v1/tasks/x/backfill", `{}`, 400, "from and to"},
		{"POST /v1/tasks/x/run?slot=noon", "", 400, "2027-03-01T09:00:00Z"},
		{"POST /tick?window=60", "", 400, "has no unit"},
		{"POST /tick?window=2h", "", 400, "at most 1h"},
		{"GET /v1/tasks?limit=ten", "", 400, `limit cannot be \"ten\"; write a whole number`},
		{"GET /v1/tasks?paused=yes", "", 400, `paused cannot be \"yes\"; write true or false`},
		{"GET /v1/tasks?limit=1001", "", 400, "1 to 1000"},
		{"GET /v1/tasks?status=broken", "", 400, "idle, running or failed"},
		{"GET /v1/tasks?sort=size", "", 400, "next_run"},
		{"GET /v1/tasks?cursor=!", "", 400, "cursor"},
		{"GET /v1/runs?outcome=ok", "", 400, "succeeded"},
		{"GET /v1/runs?task=typo", "", 404, "typo"},
		{"GET /v1/tasks/x/runs/last", "", 400, "number"},
		{"GET /v1/schedule?expr=61+*+*+*+*", "", 400, "61"},
		{"GET /v1/nothing", "", 404, "no such route"},
		{"GET /tick", "", 405, "use POST"},
	} {
		n.send(c.line, c.body).want(c.status, c.says)
	}
	equal(t, "tasks", n.names("paused=false"), []string{"x"})
	n.send("POST /v1/tasks", "\ufeff{\r\n\"name\": \"from Notepad\", \"command\": \"true\"}\r\n").want(201)
}

func TestOtherPathsAreTheConsoles(t *testing.T) {
	n := start(t).as("")
	n.send("GET /", "").want(200, "console")
	n.send("POST /tasks/x/run?anything=1", "").want(200, "console")
	n.send("HEAD /health", "").want(200)
	n.send("HEAD /v1/tasks", "").want(401)
}

func TestSchedulePreview(t *testing.T) {
	preview := get[api.SchedulePreview](start(t),
		"/v1/schedule?expr=30+2+*+*+*&timezone=Asia/Shanghai&after=2027-03-01T00:00:00Z&count=2")
	first := time.Date(2027, 3, 1, 18, 30, 0, 0, time.UTC)
	equal(t, "preview", preview, api.SchedulePreview{Words: "At 02:30 every day", Timezone: "Asia/Shanghai",
		Next: []time.Time{first, first.AddDate(0, 0, 1)}})
}

func TestStatusSaysWhenTicksHaveStopped(t *testing.T) {
	n := start(t)
	n.send("GET /v1/status", "").want(200, "No tick has come yet", `"healthy":false`)
	n.send("POST /tick?window=0", "").want(200)
	n.send("GET /v1/status", "").want(200, `"healthy":true`, `"name":"alpha"`)
	n.Advance(time.Hour)
	n.send("GET /v1/status", "").want(200, "No tick has come for 1h", `"ticking":false`, `"nodes":[]`)
}

func TestChannelIsTestedAndItsFailureShows(t *testing.T) {
	n := start(t)
	var broken atomic.Bool
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if broken.Load() {
			w.WriteHeader(http.StatusGone)
		}
	}))
	defer hook.Close()
	n.send("POST /v1/apply", `{"tasks": [{"name": "x", "command": "false"}],
		"channels": [{"name": "ops", "type": "webhook", "url": "`+hook.URL+`"}]}`).want(200)
	n.send("POST /v1/channels/ops/test", "").want(204)
	n.send("POST /v1/channels/typo/test", "").want(404)

	broken.Store(true)
	n.send("POST /v1/channels/ops/test", "").want(502, "410")
	n.send("POST /v1/tasks/x/run", "").want(200)
	n.send("GET /v1/channels", "").want(200, `"failing":true`, `"pending":1`, "410")
}

func TestDatabaseAwayIs503WithoutDetailsAndThenRecovers(t *testing.T) {
	t.Parallel()
	proxy := must(databases.NewProxy(databases.Postgres(t)))
	t.Cleanup(proxy.Close)
	n := startOn(t, proxy.URL, servicetest.Options{})
	named := n.as(n.newToken("r", "read"))

	proxy.Cut()
	for _, r := range []reply{n.send("GET /ready", ""), n.send("POST /tick", ""), n.send("POST /sweep", ""),
		n.send("POST /v1/apply", file()), named.send("GET /v1/tasks", "")} {
		r.want(503, "database is unavailable")
		if strings.Contains(r.body, must(url.Parse(proxy.URL)).Hostname()) || r.header.Get("Retry-After") == "" {
			t.Errorf("%s: got %v %s", r.to, r.header, r.body)
		}
	}
	n.send("GET /health", "").want(200)
	n.as(servicetest.ReadToken).send("GET /metrics", "").want(200)
	n.as("not-a-token-of-ours").send("POST /tick", "").want(401)

	proxy.Heal()
	testkit.Eventually(t, "the node is ready", func() bool { return n.Ready(t.Context()) == nil })
}

func TestDrainingNodeTakesNoWork(t *testing.T) {
	n := start(t)
	n.define(`{"name": "x", "command": "true"}`)
	n.Engine.Drain()
	for _, line := range []string{"GET /ready", "POST /tick", "POST /v1/tasks/x/run"} {
		n.send(line, "").want(503, "shutting down")
	}
	n.send("POST /v1/tasks/x/cancel", "").want(409) // the refused run left nothing behind
}
