package main_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

func TestPlantedSecretsAppearNowhere(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		const inVariable, inFile = "planted-in-a-variable", "planted-in-a-file"
		inbox := newInbox(t, nil)
		var heard atomic.Value
		// It repeats all that it is sent, as a careless server does.
		echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // what is missing fails the test below
			request := fmt.Sprint(r.URL, " ", r.Header.Get("Key"), " ", string(body))
			if r.URL.Path == "/task" {
				heard.Store(request)
			}
			w.Header().Set("Location", r.URL.String())
			w.WriteHeader(http.StatusFound)
			fmt.Fprint(w, request)
		})
		folder := filepath.Join(c.work, "secrets")
		check(t, os.Mkdir(folder, 0o700))
		c.write("secrets/FILED", inFile+"\n")
		c.env = append(c.env, "TICKRUN_SECRET_KEY="+inVariable)
		a, b := c.pair("--secrets-dir", folder, "--log-level", "debug", "--ping-url", echo+"/${secret:KEY}")
		a.apply(`channels:
- {name: broken, type: slack, url: "%[1]s/${secret:KEY}?token=${secret:FILED}"}
- {name: ops, type: webhook, url: "%[2]s"}
tasks:
- name: prints
  env: {KEY: "${secret:KEY}", FILED: "${secret:FILED}"}
  command: |
    echo "$KEY $FILED" | tee $WORK/given
    printf %%s "${KEY%%%%-*}"; sleep 1; echo "-${KEY#*-}" >&2
    . $WORK/hold
    exit 1
- {name: names-none, command: env}
- {name: lacks, env: {KEY: "${secret:ABSENT}"}, command: env}
- name: sends
  http: {method: POST, url: "%[1]s/task?key=${secret:KEY}",
    headers: {Key: "${secret:FILED}"}, body: "${secret:KEY}"}`, echo, inbox.url)

		seen := map[string]string{}
		look := func(when string, paths ...string) {
			for _, path := range append(paths, "/metrics", "/v1/status", "/v1/tasks", "/v1/runs", "/v1/export", "/v1/audit",
				"/v1/channels") {
				seen[path+when] = b.get(path)
			}
			seen["the database"+when] = c.dump()
		}
		// Once a channel fails, the monitor is not pinged.
		a.tickUntil("a ping has failed", func() bool { return strings.Contains(a.Log(), "cannot ping") })
		a.begin("prints")
		b.await("live output is shared", func() bool { return strings.Count(b.output("prints", 1), "\n") == 2 })
		same(t, "live output", b.output("prints", 1), "*** ***\n***\n")
		look(" during the run")

		c.release()
		b.awaitRun("prints", 1)
		a.run("names-none")
		a.run("sends")
		says(t, a.run("lacks").Error, "secret ABSENT is missing")
		a.tickUntil("one channel has heard all, and the other fails", func() bool {
			return len(inbox.events()) == 3 && a.status().Channels[0].Failing
		})
		seen["a channel's test"] = exits(t, 1, a.Command("channel", "test", "broken"))
		look(" afterwards", taskPath("prints")+"/runs/1/output", taskPath("sends")+"/runs/1/output",
			taskPath("names-none")+"/runs/1/output")
		a.stop()
		b.stop()
		seen["the logs"], seen["notifications"] = a.Log()+b.Log(), fmt.Sprint(inbox.messages())

		same(t, "what the command was given", c.lines("given"), []string{inVariable + " " + inFile})
		same(t, "what the server was sent", heard.Load(), any("/task?key="+inVariable+" "+inFile+" "+inVariable))
		says(t, seen["the database afterwards"], "/task?key=*** *** ***")
		says(t, seen["the logs"], "cannot notify", "cannot ping")
		for where, text := range seen {
			hides(t, where, text, inVariable, inFile, nodes.Token)
		}
	})
}

func TestNodeWithoutCommandsRunsOnlyRequests(t *testing.T) {
	c := onSQLite(t)
	target := slowTarget(t)
	a := c.start("a", "--no-commands")
	says(t, a.apply(`tasks:
- {name: command, schedule: "@every 1s", command: . $WORK/mark}
- {name: request, schedule: "@every 1s", http: {url: %q}}`, target), "--no-commands")
	a.awaitDue("request")

	same(t, "a tick", a.tick(), api.TickResult{Claimed: 1, Succeeded: 1})
	pending := decode[api.PendingRun](t, a.answers(http.StatusAccepted, http.MethodPost, taskPath("command")+"/run"))
	says(t, pending.Why, "--no-commands")
	same(t, "marks", len(c.marks()), 0)

	c.start("b").tick()
	run := a.awaitRun("command", 1)
	same(t, "who ran the manual run", [2]string{run.Node, string(run.Cause)}, [2]string{"b", string(task.ByHand)})
}

func TestRevokedTokenFailsOnAnotherNode(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks: [{name: backup, command: "true"}]`)
		token := strings.TrimSpace(a.Taskctl("token", "create", "on-call", "--role", "operator"))
		statusOf := func(method, path string) int {
			status, _ := b.request(token, method, path)
			return status
		}
		same(t, "a run", statusOf(http.MethodPost, taskPath("backup")+"/run"), http.StatusOK)
		same(t, "a delete", statusOf(http.MethodDelete, taskPath("backup")), http.StatusForbidden)
		says(t, a.Taskctl("audit", "backup"), "on-call\ttask.run")
		hides(t, "the database or a log", c.dump()+a.Log()+b.Log(), token)

		a.Taskctl("token", "revoke", "on-call")
		b.await("b refuses the token", func() bool {
			return statusOf(http.MethodGet, "/v1/tasks") == http.StatusUnauthorized
		})
	})
}
