package main_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestChainWaitsForEveryParentAcrossNodesAndACrash(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks:
- {name: orders, command: "true"}
- {name: prices, schedule: "@every 1s", command: "true"}
- {name: load, after: [orders, prices], retries: 1, retry_delay: 1s, command: "false"}
- {name: publish, after: [load], command: "true"}
- {name: alarm, after_failure: [orders, load], command: "true"}`)
		a.run("orders")
		a.apply(`tasks: [{name: orders, description: applied again, command: "true"}]`)
		a.Kill()
		says(t, b.task("load").Why, "It is waiting for prices to succeed for slot ")

		b.awaitDue("prices")
		b.tick()
		parent, child := b.runs("prices")[0], b.runs("load")
		if len(child) == 0 || child[0].Cause != task.ByChain || child[len(child)-1].Parents[1].Number != parent.Number {
			t.Fatalf("the tick that ran %+v left its child at %+v", parent, child)
		}

		b.tickUntil("the failure is final, and prices has run again", func() bool {
			return b.task("alarm").Totals.Runs > 0 && b.task("prices").Totals.Runs > 1
		})
		for name, want := range map[string]int{"orders": 1, "load": 2, "publish": 0, "alarm": 1} {
			same(t, "runs of "+name, len(b.runs(name)), want)
		}
	})
}

func TestManualsChainIsRepairedByRunningTheFailedParent(t *testing.T) {
	c := onSQLite(t)
	n := c.start("a")
	slot := stamp(time.Now().Add(5 * time.Second))
	example := matches("(?s)```yaml\n(.*?)```", manual(t, "chains"))[0]
	n.apply("%s", strings.NewReplacer(
		"@daily", "@at "+slot, "./extract orders", `"true"`, "./extract prices", "test -e $WORK/released",
		"./load", `"true"`, "./clean-up", `"true"`,
	).Replace(example))
	n.tickUntil("the failure is handled", func() bool { return n.task("clean-up").Totals.Runs > 0 })
	says(t, n.Taskctl("show", "load"), "├─ load", slot+"  skipped: prices failed", slot+"  failed #1")

	c.release()
	n.Taskctl("run", "prices")
	load := n.awaitRun("load", 1)
	same(t, "slot", stamp(load.Slot), slot)
	same(t, "parents", load.Parents, []task.ParentRun{{Task: "orders", Number: 1}, {Task: "prices", Number: 2}})
}

func TestBackfillTakesEachDayThroughEveryStepAcrossNodesAndARestart(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.start("a"), c.start("b", "--labels", "disk=ssd")
		a.apply(`tasks:
- name: extract
  schedule: "@daily"
  timezone: Asia/Shanghai
  starts_at: 2099-01-01T00:00:00Z
  runs_on: {node: a}
  env: {DAY: "${slot:%%d}"}
  outputs: [FILE]
  command: echo extract $DAY >> $WORK/marks; echo FILE=$DAY.csv >> $TICKRUN_OUTPUT
- name: load
  after: [extract]
  runs_on: {disk: ssd}
  env: {DAY: "${slot:%%d}", FILE: "${output:FILE}"}
  command: echo load $DAY $FILE >> $WORK/marks
- name: report
  after: [load]
  env: {DAY: "${slot:%%d}", FILE: "${output:FILE}"}
  command: echo report $DAY $FILE >> $WORK/marks`)
		says(t, a.Taskctl("backfill", "extract", "--from", "2026-06-01", "--to", "2026-07-01", "--yes"),
			"30 slots of extract", "60 runs after it (30 of load, 30 of report)")

		var want []string
		for day := 1; day <= 30; day++ {
			a.tick()
			if day == 15 {
				says(t, a.task("extract").Why, "waits for the tasks after it")
				b.Kill()
				b = c.start("b", "--labels", "disk=ssd")
			}
			same(t, "a tick while the slot is not through", a.tick().Claimed, 0)
			b.tick()
			want = append(want, fmt.Sprintf("extract %02d", day),
				fmt.Sprintf("load %02d %02[1]d.csv", day), fmt.Sprintf("report %02d %02[1]d.csv", day))
		}
		same(t, "runs", c.marks(), want)
		same(t, "the backfill", a.task("extract").Backfill, nil)
	})
}

func TestBrokenChainsAreRefused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		n := c.start("a")
		n.apply(`tasks: [{name: first, command: date}, {name: second, after: [first], command: date}]`)
		says(t, n.applyExits(1, `tasks: [{name: first, after_failure: [second], command: date}]`), "cycle")
		says(t, n.applyExits(1, `tasks: [{name: third, after: [nobody], command: date}]`), "nobody")
		says(t, exits(t, 1, n.Command("rm", "first", "--yes")), "second")
		same(t, "tasks", n.status().Tasks.Total, 2)
	})
}

func TestTasksRunOnlyWhereTheirLabelsAre(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		eu, us := c.start("a", "--labels", "region=eu,disk=ssd"), c.start("b", "--labels", "region=us,disk=ssd")
		says(t, us.apply(`tasks:
- {name: in-eu, schedule: "@every 1s", runs_on: {region: eu, disk: ssd}, command: "true"}
- {name: in-asia, schedule: "@every 1s", runs_on: {region: asia}, command: "true"}
- {name: on-b, after: [in-eu], runs_on: {node: b}, command: "true"}`), "no node has the labels region=asia")
		us.awaitDue("in-asia")

		one := api.TickResult{Claimed: 1, Succeeded: 1}
		same(t, "a tick in the US", us.tick(), api.TickResult{})
		same(t, "a tick in the EU", eu.tick(), one)
		same(t, "a tick in the US, for the child", us.tick(), one)
		us.Kill()
		same(t, "a tick on b, moved to Asia", c.start("b", "--labels", "region=asia").tick(), one)
		for name, want := range map[string]string{"in-eu": "a", "on-b": "b", "in-asia": "b"} {
			same(t, "node of "+name, eu.awaitRun(name, 1).Node, want)
		}
	})
}

func TestGroupLimitHoldsAcrossNodesAndARestart(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply("groups: [{name: reports, limit: 2}]\ntasks:\n%s",
			many(6, "report", `schedule: "@every 1s", group: reports, command: . $WORK/hold`))
		a.awaitDue("report-5")
		a.beginTick()
		a.await("two have started", func() bool { return len(c.marks()) >= 2 })
		b.Kill()
		b = c.start("b", "--self-tick")
		same(t, "a tick on the other node", b.tick(), api.TickResult{})

		c.release()
		for i := range 6 {
			b.awaitRun(fmt.Sprint("report-", i), 1)
		}
		same(t, "most runs at once", c.mostAtOnce(), 2)
	})
}
