package main_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// awaitWaiting waits until the node says that it cannot start yet, and sets URL.
func (n *node) awaitWaiting() {
	n.t.Helper()
	n.awaitLog("waiting to start")
	n.URL = matches(`"waiting to start","url":"([^"]+)"`, n.Log())[0]
}

func TestNodeWaitsForALateDatabase(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *cluster) {
		refusing, silent := c.proxy(), c.proxy()
		refusing.Cut()
		silent.Drop()
		file := c.write("tasks.yaml", `tasks: [{name: backup, command: date}]`)
		patient, stopped := c.at(silent.URL).launch("a", "--tasks", file), c.at(refusing.URL).launch("b")

		for _, n := range []*node{stopped, patient} {
			n.awaitWaiting()
			n.get("/health")
			replies := n.answers(http.StatusServiceUnavailable, http.MethodGet, "/ready")
			says(t, replies, "still starting: the database is")
			replies += n.answers(http.StatusServiceUnavailable, http.MethodPost, "/tick")
			hides(t, "the log or a reply", n.Log()+replies, password(t, c.url))
			hides(t, "a reply", replies, "127.0.0.1")
		}
		stopped.stop()

		silent.Heal()
		patient.AwaitListening()
		patient.get("/ready")
		same(t, "outcome", patient.run("backup").Outcome, task.Succeeded)
		patient.stop()
	})
}

func TestWrongPasswordBehindPgBouncerFailsAtOnce(t *testing.T) {
	t.Parallel()
	url := databases.PgBouncer(t, databases.Postgres(t))
	says(t, exits(t, 1, trigger(t, nil, "--database", strings.Replace(url, "@", "x@", 1))), "authentication failed")
}

func TestDefinitionWithAnUnknownFieldIsNeverRewritten(t *testing.T) {
	c := onSQLite(t)
	n := c.start("a")
	const channel = "channels: [{name: ops, type: slack, url: http://127.0.0.1:1/}]\ntasks: []"
	n.apply(channel)
	n.apply(`tasks: [{name: backup, command: . $WORK/mark}]`)
	c.execute(`UPDATE tickrun_tasks SET spec = json_set(spec, '$.colour', 'blue')`)
	c.execute(`UPDATE tickrun_channels SET definition = json_set(definition, '$.colour', 'blue')`)

	const why = `does not know its field "colour"; upgrade trigger`
	says(t, n.task("backup").Problem, why)
	says(t, n.applyExits(1, `tasks: [{name: backup, command: date}]`), why)
	says(t, n.applyExits(1, `tasks: [{name: backup, command: date}]`, "--dry-run"), why)
	says(t, n.applyExits(1, channel), why)
	says(t, exits(t, 1, n.Command("edit", "backup", "--command", "date")), why)
	says(t, exits(t, 1, n.Command("export")), why)
	n.apply(`tasks: [{name: other, command: date}]`)
	same(t, "tasks that still have it", c.number(`SELECT COUNT(*) FROM tickrun_tasks WHERE spec LIKE '%colour%'`), 1)
}
