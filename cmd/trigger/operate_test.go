package main_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestBackfillRunsInOrderAcrossNodesAndCanBeCanceled(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks:
- {name: daily, schedule: "@daily", starts_at: 2099-01-01T00:00:00Z, command: . $WORK/mark}
- {name: stuck, schedule: "@daily", starts_at: 2099-01-01T00:00:00Z, command: . $WORK/hold}`)
		week := []string{"--from", "2024-01-01", "--to", "2024-01-08"}
		backfill := func(name string, flags ...string) []string {
			return append(append([]string{"backfill", name}, week...), flags...)
		}
		says(t, exits(t, 2, a.Command(backfill("daily")...)), "7 slots", "--yes")
		a.Taskctl(backfill("daily", "--yes")...)
		a.Kill()
		a = c.start("a")

		same(t, "runs claimed", tickAtOnce(t, 2, a, b), 7)
		b.Taskctl("run", "daily", "--slot", "2024-01-08")
		days := series(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), 24*time.Hour, 8)
		same(t, "marks", c.marks(), pluck(days, func(day time.Time) string { return "daily " + stamp(day) }))

		a.Taskctl(backfill("stuck", "--yes")...)
		a.beginTick()
		c.awaitMark("start stuck#1")
		b.Taskctl("cancel", "stuck")
		b.awaitRun("stuck", 1)
		same(t, "a tick after the cancel", b.tick(), api.TickResult{})
		same(t, "outcomes", outcomes(b.runs("stuck")), []task.Outcome{task.Canceled})
	})
}

func TestPauseOutlastsAnApplyAndARestartAndResumeNamesItsSlots(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		file := c.write("tasks.yaml", `tasks: [{name: often, schedule: "@every 1s", command: . $WORK/mark}]`)
		a := c.start("a", "--tasks", file)
		a.Taskctl("pause", "often", "--reason", "disk swap")
		a.Kill()
		b := c.start("b", "--tasks", file)
		time.Sleep(2 * time.Second) // slots go by
		same(t, "a tick during the pause", b.tick(), api.TickResult{})
		says(t, b.Taskctl("show", "often"), "It is paused", "disk swap")

		advice := b.Taskctl("resume", "often")
		command := matches(`(?m)^\s*taskctl (backfill .*)$`, advice)
		same(t, "commands in "+advice, len(command), 1)
		b.Taskctl("edit", "often", "--starts-at", "2099-01-01") // so that only the backfill runs
		b.Taskctl(append(strings.Fields(command[0]), "--yes")...)
		says(t, advice, fmt.Sprintf("%d slots of often went by", b.tick().Succeeded))
	})
}

func TestTimedPauseEndsByItself(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks: [{name: often, schedule: "@every 1s", command: "true"}]`)
		until := decode[api.BulkPaused](t, a.Taskctl("pause", "--all", "--for", "3s", "--json")).Until

		b.tickUntil("it has run", func() bool { return b.task("often").RunNumber > 0 })
		if slot := b.awaitRun("often", 1).Slot; slot.Before(until) {
			t.Errorf("ran for %s, in a pause until %s", slot, until)
		}
	})
}

func TestTagsAndAllSelectWhatIsPaused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		const often = `schedule: "@every 1s", command: "true"`
		listed := func(flags ...string) []string {
			return matches(`(?m)^([^\t]+)\t`, b.Taskctl(append([]string{"list"}, flags...)...))
		}
		a.apply("tasks:\n%s- {name: other, tags: [web], %s}", many(2, "bill", "tags: [billing, db], "+often), often)
		same(t, "tagged", listed("--tag", "billing"), []string{"bill-0", "bill-1"})

		a.Taskctl("pause", "--tag", "billing")
		a.Taskctl("pause", "--all")
		a.apply("tasks: [{name: later, %s}]", often)
		same(t, "paused", listed("--paused"), []string{"bill-0", "bill-1", "later", "other"})

		b.Taskctl("resume", "--all")
		same(t, "paused", listed("--paused"), []string{"bill-0", "bill-1"})
		b.awaitDue("later")
		same(t, "a tick", b.tick(), api.TickResult{Claimed: 2, Succeeded: 2})
	})
}

func TestShowSaysWhyATaskHasNotRun(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair("--budget", "10m")
		a.apply(`tasks:
- {name: plain, schedule: "@at 2099-01-01T00:00:00Z", command: date}
- {name: paused, schedule: "@every 1s", command: date}
- {name: placed, schedule: "@every 1s", runs_on: {region: mars}, command: date}
- {name: seated, group: reports, command: . $WORK/hold}
- {name: standing, group: reports, command: date}
- {name: long, schedule: "@every 1s", timeout: 1h, command: date}
- {name: retried, retries: 2, retry_delay: 1h, command: "false"}
- {name: child, after: [plain], command: date}`)
		why := func(name string) string { return strings.Join(matches(`(?m)^why\t(.*)`, b.Taskctl("show", name)), "") }
		says(t, why("plain"), "No tick has come", "--self-tick")

		a.Taskctl("pause", "paused")
		a.tick()
		a.run("retried")
		a.begin("seated")
		c.awaitMark("start seated#1")
		a.begin("standing")
		for name, want := range map[string]string{
			"paused": "It is paused", "placed": "no node has the labels region=mars", "seated": "has been going on a",
			"standing": `its group "reports" is full`, "long": "fits no node's budget",
			"retried": "attempt 2 of 3 follows its backoff", "child": "waiting for plain to succeed",
		} {
			says(t, why(name), want)
		}
	})
}
