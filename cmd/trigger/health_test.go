package main_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

func troubleKinds(status api.Status) []api.TroubleKind {
	return pluck(status.Troubles, func(t api.Trouble) api.TroubleKind { return t.Kind })
}

// awaitTrouble waits until status has a trouble, which the metrics and taskctl must then have too.
func (n *node) awaitTrouble(kind api.TroubleKind) (status api.Status) {
	n.t.Helper()
	n.await("status tells of "+string(kind), func() bool {
		status = n.status()
		return slices.Contains(troubleKinds(status), kind)
	})
	same(n.t, "the trouble's gauge", n.metrics()[fmt.Sprintf("tickrun_trouble{kind=%q}", kind)], 1)
	says(n.t, exits(n.t, 1, n.Command("status", "--check")), string(kind))
	return status
}

func (n *node) awaitReadiness(want int) (body string) {
	n.t.Helper()
	n.await(fmt.Sprint("/ready answers ", want), func() bool {
		var status int
		status, body = n.request("", http.MethodGet, "/ready")
		return status == want
	})
	return body
}

// startHealthy starts a node that has a task, was ticked and says that all is well.
func startHealthy(c *cluster) *node {
	c.t.Helper()
	n := c.start("a")
	n.apply(`tasks: [{name: job, command: "true"}]`)
	n.tick()
	says(c.t, n.status().Summary, "All is well")
	return n
}

// checkDatabaseTrouble looks at every surface of a node whose database has been broken.
func checkDatabaseTrouble(n *node, cause string) {
	n.t.Helper()
	says(n.t, n.awaitReadiness(http.StatusServiceUnavailable), cause)
	metrics := n.metrics()
	up, reported := metrics["tickrun_database_up"]
	same(n.t, "database_up is there and 0", reported && up == 0, true)
	same(n.t, "the trouble's gauge", metrics[`tickrun_trouble{kind="database"}`], 1)
	if code, body := n.request(nodes.Token, http.MethodGet, "/v1/status"); code != http.StatusServiceUnavailable {
		status := decode[api.Status](n.t, body)
		same(n.t, "healthy", status.Healthy, false)
		says(n.t, status.Summary, cause)
	}
	exits(n.t, 1, n.Command("status", "--check"))
}

func checkRecovery(n *node) {
	n.t.Helper()
	n.awaitReadiness(http.StatusOK)
	n.tickUntil("all is well again", func() bool { return n.status().Healthy })
	same(n.t, "database_up", n.metrics()["tickrun_database_up"], 1)
}

func TestLockedDatabaseIsATrouble(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		n := startHealthy(c)
		unlock, err := databases.LockTables(t.Context(), c.url)
		check(t, err)
		defer unlock()
		checkDatabaseTrouble(n, "database is unavailable")
		unlock()
		checkRecovery(n)
	})
}

func TestReadOnlyDatabaseIsATrouble(t *testing.T) {
	t.Parallel()
	c := newCluster(t, databases.Postgres(t))
	n := startHealthy(c)
	setReadOnly := func(value string) {
		c.execute(fmt.Sprintf(`BEGIN READ WRITE; ALTER DATABASE %s SET default_transaction_read_only = %s; COMMIT;
			SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND pid <> pg_backend_pid()`, split(t, c.url).Name, value))
	}
	setReadOnly("on")
	checkDatabaseTrouble(n, "read-only")
	setReadOnly("off")
	checkRecovery(n)
}

func TestDamagedSQLiteFileIsATrouble(t *testing.T) {
	c := onSQLite(t)
	n := startHealthy(c)
	c.execute("PRAGMA wal_checkpoint(TRUNCATE)")
	const firstPage = 4096
	content := []byte(read(t, c.url))
	copy(content[firstPage:], bytes.Repeat([]byte{0xAA}, len(content)))
	check(t, os.WriteFile(c.url, content, 0o600))
	checkDatabaseTrouble(n, "damaged")
}

func TestDeletedSQLiteFileIsATrouble(t *testing.T) {
	c := onSQLite(t)
	n := startHealthy(c)
	check(t, os.Remove(c.url))
	checkDatabaseTrouble(n, "deleted")
}

func TestNodeThatCannotRecordIsUnreadyAlone(t *testing.T) {
	c := onSQLite(t)
	a, b := startHealthy(c), c.start("b")
	c.execute("CREATE TRIGGER refuse BEFORE INSERT ON tickrun_runs BEGIN SELECT RAISE(ABORT, 'no'); END")
	a.begin("job")

	says(t, a.awaitReadiness(http.StatusServiceUnavailable), "This node cannot record runs")
	says(t, b.awaitTrouble(api.TroubleKindFailingNode).Summary, "Node a cannot record runs")
	b.get("/ready")

	c.execute("DROP TRIGGER refuse")
	checkRecovery(a)
}

func TestRunOfTheOnlyTickingNodeIsSilentOnceThatIsKilled(t *testing.T) {
	c := onSQLite(t)
	ticking, bystander := c.start("a", "--self-tick", "--lease", "6s"), c.start("b")
	ticking.apply(`tasks: [{name: long, command: . $WORK/hold, outage_grace: 1h}]`)
	ticking.begin("long")
	c.awaitMark("start long#1")
	ticking.await("all is well", func() bool { return ticking.status().Healthy })

	ticking.Kill()
	bystander.await("the run is silent", func() bool { return bystander.task("long").CurrentRun.Silent })
	status := bystander.awaitTrouble(api.TroubleKindSilentNode)
	says(t, status.Summary, "Node a is silent, with 1 run in progress")
	run := bystander.runs("long")[0]
	same(t, "the listed run is running and silent", run.Outcome == task.Running && run.Silent, true)
	same(t, "silent runs", bystander.metrics()["tickrun_silent_runs"], 1)
	for _, args := range [][]string{{"list"}, {"show", "long"}, {"runs"}} {
		says(t, bystander.Taskctl(args...), "silent, grace ends "+stamp(*run.GraceUntil))
	}
	bystander.awaitTrouble(api.TroubleKindNoTicks)
	bystander.get("/ready")
}

func TestDrainingNodeIsNamedAndAStoppedOneIsNoTrouble(t *testing.T) {
	c := onSQLite(t)
	a, b := c.pair("--self-tick", "--drain", "10m")
	a.apply(`tasks:
- {name: long, command: . $WORK/hold, runs_on: {node: a}}
- {name: pinned, schedule: "@every 1s", command: "true", runs_on: {node: a}}`)
	a.begin("long")
	c.awaitMark("start long#1")

	a.Signal(syscall.SIGTERM)
	says(t, a.awaitReadiness(http.StatusServiceUnavailable), "This node is shutting down")
	b.awaitTrouble(api.TroubleKindDrainingNode)
	b.get("/ready")
	b.await("pinned is not running", func() bool { return b.task("pinned").CurrentRun == nil })
	says(t, b.task("pinned").Why, "a is shutting down")

	c.release()
	same(t, "exit code", a.Wait(), 0)
	b.Taskctl("rm", "pinned", "--yes")
	status := b.status()
	says(t, status.Summary, "All is well")
	same(t, "nodes", pluck(status.Nodes, func(n api.Node) string { return n.Name }), []string{"b"})
}

func TestFailingTaskStaysFailingWhileItRunsAgain(t *testing.T) {
	c := onSQLite(t)
	n := c.start("a")
	n.apply(`tasks: [{name: flaky, command: 'test $TICKRUN_RUN = 2 && . $WORK/hold'}]`)
	n.run("flaky")
	n.tick()
	n.begin("flaky")
	c.awaitMark("start flaky#2")

	same(t, "counts", n.awaitTrouble(api.TroubleKindFailingTask).Tasks, api.TaskCounts{Total: 1, Running: 1, Failed: 1})
	says(t, n.Taskctl("list", "--status", "failed"), "flaky\trunning\t", "\tfailing\n")
	metrics := n.metrics()
	for series, want := range map[string]float64{
		`tasks{status="running"}`: 1, `tasks{status="failed"}`: 0, `tasks{status="idle"}`: 0, "failing_tasks": 1,
	} {
		same(t, series, metrics["tickrun_"+series], want)
	}
}

func TestClockThatWasAheadStopsThePingUntilRewind(t *testing.T) {
	for _, jump := range []time.Duration{8 * time.Hour, 365 * 24 * time.Hour} {
		t.Run(jump.String(), func(t *testing.T) {
			c, setOffset := onMovableClock(t)
			var pings atomic.Int64
			monitor := serve(t, func(http.ResponseWriter, *http.Request) { pings.Add(1) })
			n := c.start("a", "--ping-url", monitor)
			n.apply(`tasks:
- {name: often, schedule: "@every 1s", command: "true"}
- {name: idle, command: "true"}`)
			setOffset(jump)
			n.tickUntil("it has run early", func() bool { return n.task("often").LastOutcome == task.Succeeded })
			setOffset(0)

			before, ran := pings.Load(), n.task("often").RunNumber
			n.awaitTrouble(api.TroubleKindFutureTimes)
			same(t, "runs claimed", n.tick().Claimed, 0)
			same(t, "pings", pings.Load(), before)
			says(t, n.task("often").Why, "taskctl rewind")
			n.get("/ready")

			says(t, n.Taskctl("rewind", "--dry-run"), "Would rewind 1 task", "again at its true time")
			says(t, exits(t, 2, n.Command("rewind")), "--yes")
			says(t, n.Taskctl("rewind", "--yes"), "Rewound 1 task", "again at its true time")
			says(t, n.Taskctl("rewind"), "Rewound 0 tasks")
			says(t, n.Taskctl("audit"), "brought 1 task back")
			n.tickUntil("it runs again, and all is well", func() bool {
				return n.task("often").RunNumber > ran && n.status().Healthy && pings.Load() > before
			})
		})
	}
}

func TestStalledLogIsATroubleThatLeavesTheNodeReady(t *testing.T) {
	t.Parallel()
	n := &node{nodes.Start(t, nodes.Options{PipeLog: true}), t}
	n.apply(`tasks: [{name: noisy, schedule: "@every 1s", command: "false"}]`)
	resume := n.StallLog()
	stalled := func() bool { return slices.Contains(troubleKinds(n.status()), api.TroubleKindStalledLog) }
	n.tickUntil("the log has stalled", stalled)
	n.awaitTrouble(api.TroubleKindStalledLog)
	n.get("/ready")

	resume()
	n.await("the trouble is gone", func() bool { return !stalled() })
}
