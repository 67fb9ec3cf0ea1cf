package main_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// onMovableClock gives a PostgreSQL database whose clock_timestamp() is the
// test's own, so that its time can differ from that of real nodes.
func onMovableClock(t *testing.T) (c *cluster, setOffset func(time.Duration)) {
	t.Parallel()
	c = newCluster(t, databases.Postgres(t))
	c.execute(fmt.Sprintf(`ALTER DATABASE %s SET search_path = public, pg_catalog;
		CREATE TABLE clock AS SELECT 0::bigint AS seconds;
		CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
			AS 'SELECT pg_catalog.clock_timestamp() + make_interval(secs => seconds) FROM clock'`, split(t, c.url).Name))
	return c, func(offset time.Duration) {
		c.execute(fmt.Sprint("UPDATE clock SET seconds = ", int64(offset.Seconds())))
	}
}

func TestNodesWhoseClocksAreAheadRunNothingEarlyAndSweepNothing(t *testing.T) {
	c, setOffset := onMovableClock(t)
	setOffset(-10 * time.Minute)
	a, b := c.pair()
	a.apply(`tasks:
- {name: later, schedule: "@at %s", command: . $WORK/mark}
- {name: long, command: . $WORK/hold}`, stamp(time.Now().Add(-time.Minute)))
	a.begin("long")
	c.awaitMark("start long#1")

	same(t, "a tick", decode[api.TickResult](t, b.post("/tick")), api.TickResult{})
	c.release()
	same(t, "outcome", b.awaitRun("long", 1).Outcome, task.Succeeded)

	setOffset(0)
	same(t, "a tick once the database's clock is there", b.tick(), api.TickResult{Claimed: 1, Succeeded: 1})
}

func TestYearWithoutTicksGivesOneRun(t *testing.T) {
	c, setOffset := onMovableClock(t)
	n := c.start("a")
	n.apply(`tasks: [{name: often, schedule: "* * * * * *", timezone: Europe/Berlin, command: "true"}]`)
	first := n.task("often").NextRunAt
	setOffset(365 * 24 * time.Hour)

	same(t, "the tick's counts", n.tick(), api.TickResult{Claimed: 1, Succeeded: 1})
	run := n.awaitRun("often", 1)
	same(t, "slots missed", run.Missed, int64(run.Slot.Sub(first).Seconds()))
	if run.Missed < 365*24*3600-1 {
		t.Errorf("the run was for %s, which is not the latest slot", run.Slot)
	}
}

func TestOverdueTaskIsReportedOnce(t *testing.T) {
	c, setOffset := onMovableClock(t)
	inbox := newInbox(t, nil)
	n := c.start("a")
	n.apply(`%stasks: [{name: stranded, schedule: "@every 1s", runs_on: {region: mars}, command: date}]`, inbox.channel())
	setOffset(2 * time.Minute)

	n.tick()
	setOffset(4 * time.Minute)
	n.tick()

	same(t, "events", inbox.events(), []string{"stranded#0 overdue"})
	says(t, inbox.messages()[0].Data.Events[0].Detail, "region=mars")
	same(t, "overdue tasks", n.metrics()["tickrun_overdue_tasks"], 1)
	says(t, exits(t, 1, n.Command("status", "--check")), "1 task is overdue")
}
