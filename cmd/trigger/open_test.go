package main_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

// publicURL is never requested: tests send what follows it to a node of their choice.
const publicURL = "https://cron.example"

// acceptor is a server that answers 202, and passes on each callback's path.
func acceptor(t *testing.T, before func(path string)) (url string, callbacks <-chan string) {
	paths := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := strings.TrimPrefix(r.Header.Get("Tickrun-Callback"), publicURL)
		if before != nil {
			before(path)
		}
		paths <- path
		w.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(server.Close)
	return server.URL, paths
}

// ping sends no token, and returns the status and the reply.
func (n *node) ping(path, body string) string {
	reply, err := http.Post(n.URL+path, "text/plain", strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body) // what is missing fails the comparison
	return reply.Status + " " + string(text)
}

func (n *node) awaitOpen(name string, number int64) {
	n.t.Helper()
	n.tickUntil("the run is open", func() bool {
		run := n.task(name).CurrentRun
		return run != nil && run.Number == number && run.Open
	})
}

func TestAsyncRunOutlivesEveryNodeAndItsChildRuns(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		url, callbacks := acceptor(t, nil)
		c.env = append(c.env, "TICKRUN_SECRET_KEY=hunter2")
		a := c.start("a", "--public-url", publicURL, "--budget", "30s")
		a.apply(`tasks:
- {name: export, timeout: 6h, http: {url: "%s/?key=${secret:KEY}", async: true}}
- {name: load, after: [export], command: . $WORK/mark}`, url)
		a.begin("export")
		a.awaitOpen("export", 1)
		says(t, exits(t, 1, a.Command("run", "export")), "already running")
		a.stop()

		door, callback := c.start("door", "--pings-only"), <-callbacks
		says(t, door.ping(callback+"x", ""), "404")
		says(t, door.ping("/v1/apply", ""), "only pings")
		same(t, "the callback", door.ping(callback, "done with hunter2"), "200 OK OK")
		says(t, door.ping(callback+"/fail", ""), "nothing changed: run #1 has ended already")

		b := c.start("b")
		same(t, "a tick", b.tick().Succeeded, 1)
		both := append(b.runs("export"), b.runs("load")...)
		same(t, "outcomes", outcomes(both), []task.Outcome{task.Succeeded, task.Succeeded})
		same(t, "output", b.output("export", 1), "done with ***")
		key := callback[strings.LastIndex(callback, "-"):]
		same(t, "the key is in a log", strings.Contains(a.Log()+door.Log(), key), false)
	})
}

func TestCallbackMayComeBeforeThe202(t *testing.T) {
	c := onSQLite(t)
	a := c.start("a", "--public-url", publicURL)
	url, _ := acceptor(t, func(path string) { a.ping(path+"/3", "no disk") })
	a.apply(`tasks: [{name: export, http: {url: "%s", async: true}}]`, url)
	run := a.run("export")
	same(t, "run", []any{run.Outcome, run.Error, a.output("export", 1)}, []any{task.Failed, "exit status 3", "no disk"})
}

func TestOpenRunTimesOutIsRetriedAndCanBeCanceled(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		url, callbacks := acceptor(t, nil)
		a := c.start("a", "--public-url", publicURL)
		const definition = `tasks:
- {name: export, timeout: %s, retries: 1, retry_delay: 1ms, retry_on: [timed_out], http: {url: "%s", async: true}}`
		a.apply(definition, "4s", url)
		a.begin("export")
		first := <-callbacks
		a.apply(definition, "1h", url)
		a.awaitOpen("export", 2)
		says(t, a.ping(first, ""), "nothing changed")

		a.Taskctl("cancel", "export")
		says(t, a.ping(<-callbacks, ""), "nothing changed")
		same(t, "outcomes", outcomes(a.runs("export")), []task.Outcome{task.TimedOut, task.Canceled})
	})
}

func TestAsyncTaskWithoutAPublicURLIsToldSoAtApply(t *testing.T) {
	c := onSQLite(t)
	file := c.write("tasks.yaml",
		`tasks: [{name: export, schedule: "@daily", http: {url: "http://127.0.0.1:1", async: true}}]`)
	says(t, exits(t, 0, c.start("a").Command("apply", "-f", file)), "--public-url")
}

func TestExternalTaskFollowsItsPings(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a := c.start("a")
		slot := time.Now().Add(45 * time.Second).UTC().Format(time.RFC3339)
		a.apply(`tasks: [{name: nas, schedule: "@at %s", external: true}]`, slot)
		pingURL := func() string { return strings.TrimPrefix(strings.TrimSpace(a.Taskctl("ping-url", "nas")), a.URL) }
		revoked, path := pingURL(), pingURL()
		says(t, a.ping(revoked, ""), "404")
		says(t, a.ping(path+"/256", ""), "400")
		says(t, a.ping(path, strings.Repeat("x", 10<<20+1)), "413")
		same(t, "runs so far", len(a.runs("nas")), 0)

		same(t, "an early start", a.ping(path+"/start?rid=1", ""), "200 OK OK")
		same(t, "its end", a.ping(path+"/0", "42 files"), "200 OK OK")
		says(t, a.ping(path, ""), "nothing changed")
		run := a.runs("nas")[0]
		same(t, "run", []any{run.Outcome, run.Cause, run.Slot.Format(time.RFC3339), a.output("nas", 1)},
			[]any{task.Succeeded, task.BySchedule, slot, "42 files"})
		a.tick()
		says(t, a.Taskctl("status"), "All is well")
	})
}

// Clients of Healthchecks use curl in these ways.
func TestCurlReportsAsItDoesToHealthchecks(t *testing.T) {
	testkit.Need(t, "curl")
	a := onSQLite(t).start("a")
	a.apply(`tasks: [{name: nas, external: true}]`)
	script := exec.CommandContext(t.Context(), "sh", "-c", `
curl -m 10 --retry 5 $URL
curl -fsS -m 10 --retry 5 -o /dev/null $URL/fail
(exit 3); curl -m 10 --retry 5 $URL/$?
curl -fsS -m 10 --retry 5 "$URL/start?rid=7"
curl -fsS -m 10 --retry 5 --data-raw "a=1&b=%41" "$URL/0?rid=7"
curl -fsS -I $URL/fail`)
	script.Env = append(a.Env(), "URL="+strings.TrimSpace(a.Taskctl("ping-url", "nas")))
	exits(t, 0, script)
	runs := a.runs("nas")
	same(t, "outcomes", outcomes(runs),
		[]task.Outcome{task.Succeeded, task.Failed, task.Failed, task.Succeeded, task.Failed})
	same(t, "an exit code and a body", []string{runs[2].Error, a.output("nas", 4)}, []string{"exit status 3", "a=1&b=%41"})
}

func TestRequestThatOutlastsItsCallbackIsDroppedQuietly(t *testing.T) {
	a := onSQLite(t).start("a", "--public-url", publicURL, "--lease", shortLease.String())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		a.ping(strings.TrimPrefix(r.Header.Get("Tickrun-Callback"), publicURL), "")
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	a.apply(`tasks: [{name: export, http: {url: "%s", async: true}}]`, server.URL)
	same(t, "outcome", a.run("export").Outcome, task.Succeeded)
	a.stop()
	same(t, "the log tells of a kill", strings.Contains(a.Log(), "killed a run"), false)
}
