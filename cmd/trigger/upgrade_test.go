package main_test

import (
	"database/sql"
	"flag"
	"fmt"
	"hash/fnv"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

var releasedRuns = flag.Int("released-runs", 100, "how many runs the released build records before the upgrade")

func (c *cluster) startReleased(name string, args ...string) *node {
	c.t.Helper()
	return &node{nodes.Start(c.t, nodes.Options{
		Program: nodes.BuildReleased(c.t, c.url), Database: c.url, Env: c.env,
		Args: slices.Concat([]string{"--node", name}, args),
	}), c.t}
}

func (c *cluster) number(query string) (number int) {
	c.t.Helper()
	db := c.open()
	defer db.Close()
	check(c.t, db.QueryRow(query).Scan(&number))
	return number
}

// releasedColumns names each table's columns in the released schema, but for
// those that an upgrade is meant to change.
var releasedColumns = map[string]string{
	"tasks": "id, name, folded_name, spec", "links": "*", "totals": "*", "groups": "*", "seats": "*",
	"tokens": "hash, name, role, created_by, created_at, expires_at", "sessions": "hash, kind, token, expires_at",
	"audit":  "id, created_at, actor, action, subject, detail",
	"outbox": "id, channel, created_at, event", "leases": "id, node, expires_at",
	"channels": "name, next_at, through_id, sent_at, failures, error", "nodes": "name, seen_at, last_tick",
	"runs": "started_at, task_id, number, outcome, detail, output_size, output",
	// A running task's due_at may move up to the slot that it took.
	"states": "id, version, deleted, kind, placement, status, number, lease_id, last_run_at, state, " +
		"CASE status WHEN 1 THEN 0 ELSE due_at END",
}

// fingerprints sums up each table's rows. No table may be empty.
func (c *cluster) fingerprints() map[string]string {
	c.t.Helper()
	db := c.open()
	defer db.Close()
	all := map[string]string{}
	for table, columns := range releasedColumns {
		query := fmt.Sprintf("SELECT %s FROM tickrun_%s", columns, table)
		if table == "nodes" {
			query += " WHERE name = 'old'"
		}
		rows, err := db.Query(query)
		check(c.t, err)
		names, err := rows.Columns()
		check(c.t, err)
		values := pluck(names, func(string) any { return new(sql.RawBytes) })
		var count, sum uint64
		for ; rows.Next(); count++ {
			check(c.t, rows.Scan(values...))
			digest := fnv.New64a()
			for i, value := range values {
				text := string(*value.(*sql.RawBytes))
				if names[i] == "state" { // its fields may come in another order
					state := decode[map[string]any](c.t, text)
					for _, added := range []string{"upstream", "followed", "latest"} {
						delete(state, added)
					}
					text = fmt.Sprint(state)
				}
				fmt.Fprint(digest, text, "|")
			}
			sum += digest.Sum64()
		}
		check(c.t, rows.Err())
		if count == 0 {
			c.t.Errorf("tickrun_%s is empty", table)
		}
		all[table] = fmt.Sprint(count, " rows, sum ", sum)
	}
	return all
}

// useEveryTable leaves a database as the released build does when it is killed.
func useEveryTable(t *testing.T, c *cluster) (token string, export task.Definitions) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/alerts" {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, "done")
	}))
	t.Cleanup(app.Close)
	old := c.startReleased("old", "--self-tick", "--tasks", c.write("tasks.yaml", fmt.Sprintf(`
channels: [{name: ops, type: slack, url: %s/alerts}]
groups: [{name: reports, limit: 3}]
tasks:
- {name: 备份, tags: [db], command: 'printf "\0\377😀"'}
- {name: fails, after: [备份], command: exit 1}
- {name: deleted, command: "true"}
- {name: killed, group: reports, command: "echo so far; . $WORK/hold"}
%s`, app.URL, many(max(50, *releasedRuns/100), "load", `schedule: "@every 1s", http: {url: `+app.URL+`}`))))
	old.begin("备份") // its own tick may take the run, so a reply need not hold the result
	old.awaitRun("fails", 1)
	old.begin("deleted")
	old.awaitRun("deleted", 1)
	old.Taskctl("rm", "deleted", "--yes")
	token = strings.TrimSpace(old.Taskctl("token", "create", "viewer", "--role", "read"))
	old.Taskctl("open", "--print")
	old.begin("killed")
	old.await("output is shared", func() bool {
		return c.number("SELECT COUNT(*) FROM tickrun_live l JOIN tickrun_seats s ON s.task_id = l.task_id") > 0
	})
	for c.number("SELECT COUNT(*) FROM tickrun_runs") < *releasedRuns && !old.Exited() {
		time.Sleep(time.Second + time.Duration(*releasedRuns)*5*time.Microsecond)
	}
	export = decode[task.Definitions](t, old.get("/v1/export"))
	old.Kill()
	// Its lease lapses, with every claim before that.
	c.execute("UPDATE tickrun_leases SET expires_at = " + fmt.Sprint(time.Now().UnixMilli()))
	return token, export
}

func TestDatabaseOfTheReleaseOpensWhole(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		token, export := useEveryTable(t, c)
		before := c.fingerprints()
		if !store.IsSQLite(c.url) {
			killHalfwayThroughTheUpgrade(t, c)
		}

		nodes.Build(t, "trigger")
		began := time.Now()
		n := c.start("new")
		t.Logf("with %s, the node was up after %s", before["runs"], time.Since(began))

		same(t, "the tables", c.fingerprints(), before)
		same(t, "definitions", decode[task.Definitions](t, n.get("/v1/export")), export)
		same(t, "output", n.output("备份", 1), "\x00\xff😀")
		same(t, "requests with no target", c.number("SELECT COUNT(*) FROM tickrun_states WHERE kind = "+
			fmt.Sprint(int(task.KindHTTP))+" AND deleted = 0 AND target = 0"), 0)
		status, _ := n.request(token, http.MethodGet, "/v1/tasks")
		same(t, "status with the old token", status, http.StatusOK)
		n.tickUntil("the dead node's run is swept", func() bool { return n.task("killed").CurrentRun == nil })
		same(t, "its outcome", n.awaitRun("killed", 1).Outcome, task.Lost)
		same(t, "what it had printed", n.output("killed", 1), "so far\n")
		same(t, "the next run", n.run("备份").Number, 2)
	})
}

func killHalfwayThroughTheUpgrade(t *testing.T, c *cluster) {
	db := c.open()
	defer db.Close()
	reader, err := db.Begin()
	check(t, err)
	check(t, reader.QueryRow("SELECT COUNT(*) FROM tickrun_leases").Scan(new(int)))
	n := c.launch("killed")
	n.awaitLog("waits for a table")
	n.Kill()
	check(t, reader.Rollback())
	same(t, "upgrades under way", c.number("SELECT COUNT(*) FROM tickrun_settings WHERE name = 'upgrade'"), 1)
}

func TestClusterIsUpgradedOneNodeAtATime(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		file := c.write("tasks.yaml", "tasks:\n- {name: held, runs_on: {node: old-c}, command: . $WORK/hold}\n"+
			many(5, "busy", `schedule: "@every 1s", command: ". $WORK/mark; sleep 0.3"`))
		oldA := c.startReleased("old-a", "--self-tick", "--tasks", file)
		oldB, left := c.startReleased("old-b", "--self-tick"), c.startReleased("old-c", "--self-tick")
		nodes.Build(t, "trigger") // now, and not while the held run grows old
		oldA.awaitRun("busy-0", 2)
		oldA.stop()
		left.begin("held")
		c.awaitMark("start held#1")

		// The first new node is killed as it waits, and the second carries on.
		first := c.launch("new-a", "--self-tick")
		first.awaitLog("held #1 on old-c")
		first.Kill()
		a := c.launch("new-a", "--self-tick")
		a.awaitWaiting()
		a.await("it says why", func() bool {
			reply := a.answers(http.StatusServiceUnavailable, http.MethodGet, "/ready")
			hides(t, "a reply without a token", reply, "old-c")
			return strings.Contains(reply, "waits for the runs of older nodes")
		})
		c.release()
		a.AwaitListening()
		upgraded := time.Now()
		same(t, "the run that it waited for", a.awaitRun("held", 1).Outcome, task.Succeeded)
		oldB.stop()
		b := c.start("new-b", "--self-tick")

		checkShutOut(t, c, left)
		b.awaitRun("busy-0", int(b.task("busy-0").RunNumber)+3)
		a.stop()
		b.stop()
		lastOld := c.number("SELECT MAX(started_at) FROM tickrun_runs WHERE detail LIKE '%old-%'")
		same(t, "an old node ran something after the upgrade", int64(lastOld) > upgraded.UnixMilli(), false)
		same(t, "other outcomes", c.number("SELECT COUNT(*) FROM tickrun_runs WHERE outcome <> 'succeeded'"), 0)
		started := slices.DeleteFunc(c.marks(), func(mark string) bool { return !strings.HasPrefix(mark, "busy") })
		same(t, "runs recorded", c.number("SELECT COUNT(*) FROM tickrun_runs"), len(started)+1)
		same(t, "slots started", len(slices.Compact(slices.Sorted(slices.Values(started)))), len(started))

		checkSweepsNothing(t, c, left)
		left.stop()
		again := nodes.Launch(t, nodes.Options{Program: nodes.BuildReleased(t, c.url), Database: c.url})
		same(t, "exit code of an old node that is started again", again.Wait(), 1)
		says(t, again.Log(), "newer Tickrun")
	})
}

func checkShutOut(t *testing.T, c *cluster, old *node) {
	const lastTick = "SELECT last_tick FROM tickrun_nodes WHERE name = 'old-c'"
	ticked := c.number(lastTick)
	for _, request := range []string{
		"GET /v1/status", "GET /v1/channels", "DELETE /v1/tasks/held",
		"POST /v1/tasks/held/run", "POST /v1/tasks/held/pause",
	} {
		method, path, _ := strings.Cut(request, " ")
		old.answers(http.StatusServiceUnavailable, method, path)
	}
	says(t, exits(t, 1, old.Command("pause", "--all")), "unavailable")
	old.applyExits(1, `tasks: [{name: held, command: date}]`)
	old.applyExits(1, `tasks: [{name: added, command: date}]`)
	for range 2 {
		if status, body := old.request(nodes.Token, http.MethodPost, "/tick?window=1s"); status == http.StatusOK {
			same(t, "an old node's tick", decode[api.TickResult](t, body), api.TickResult{})
		}
	}
	same(t, "the last tick that it noted", c.number(lastTick), ticked)
}

// checkSweepsNothing has a new node fall silent under a run, which so has its grace.
func checkSweepsNothing(t *testing.T, c *cluster, old *node) {
	n := c.start("silent")
	n.apply(`tasks: [{name: backup, command: sleep 600}]`)
	n.begin("backup")
	const running = "SELECT COUNT(*) FROM tickrun_states WHERE status = 1"
	n.await("it runs", func() bool { return c.number(running) == 1 })
	n.Kill()
	c.execute("UPDATE tickrun_leases SET expires_at = " + fmt.Sprint(time.Now().UnixMilli()))

	old.answers(http.StatusServiceUnavailable, http.MethodPost, "/sweep")
	same(t, "runs in progress", c.number(running), 1)
}

func TestNodeDrainsWhenItMeetsANewerSchema(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		n := c.start("a", "--self-tick", "--drain", "1s")
		n.apply(`tasks: [{name: held, command: . $WORK/hold}, {name: child, after: [held], command: . $WORK/mark}]`)
		n.begin("held")
		c.awaitMark("start held#1")

		c.execute("UPDATE tickrun_settings SET value = '999' WHERE name = 'schema'")
		n.awaitLog("newer Tickrun")
		says(t, n.applyExits(1, `tasks: [{name: added, command: date}]`), "newer Tickrun")
		n.answers(http.StatusServiceUnavailable, http.MethodPost, "/sweep")
		n.answers(http.StatusServiceUnavailable, http.MethodGet, "/ready")
		time.Sleep(1500 * time.Millisecond) // past --drain, which is for signals
		c.release()

		same(t, "exit code", n.Wait(), 1)
		same(t, "runs recorded", c.number("SELECT COUNT(*) FROM tickrun_runs WHERE outcome = 'succeeded'"), 1)
		same(t, "marks", c.marks(), []string{"start held#1", "end held#1"})
	})
}
