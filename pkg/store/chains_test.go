package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

func on(name, schedule string) task.Spec { return task.Spec{Name: name, Schedule: schedule} }

func after(name string, parents ...string) task.Spec { return task.Spec{Name: name, After: parents} }

// chain begins on Monday, 1 March 2027, at noon.
func chain(t *testing.T, specs ...task.Spec) *pipeline {
	t.Parallel()
	return newPipeline(open(t, filepath.Join(t.TempDir(), "chain.db")), specs...)
}

func TestManualsExampleStaysInStepAndIsRepaired(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		p := newPipeline(f, on("orders", "@daily"), on("prices", "@daily"), after("load", "orders", "prices"),
			task.Spec{Name: "clean-up", AfterFailure: []string{"orders", "prices", "load"}})
		var parents []task.ParentRun
		p.started = func(claim *task.Task) { parents = claim.State.Current.Parents }
		want(t, "day 2", p.at("2 00:00").drain(outcomes{"prices": task.Failed}),
			"orders 2 00:00, prices 2 00:00, clean-up 2 00:00")
		want(t, "the handler's parents", encode(parents),
			`[{"task":"prices","number":1,"outcome":"failed","error":"no connection"}]`)
		want(t, "why", p.why("load"), "Slot 2027-03-02T00:00:00Z did not run, as prices failed. "+
			"It is waiting for orders and prices to succeed for slot 2027-03-03T00:00:00Z.")

		want(t, "day 3", p.at("3 00:00").drain(outcomes{"orders": task.Running}), "orders 3 00:00, prices 3 00:00")
		want(t, "step", p.task("load").Step(p.now()), fmt.Sprint(task.Step{
			State: "waiting", Slot: march("3 00:00"), Detail: "for orders",
		}))
		want(t, "its rest", p.drain(nil), "load 3 00:00")

		p.at("4 00:00").drain(outcomes{"orders": task.Failed, "prices": task.Failed})
		want(t, "one handler for both", parents, "[orders#3 prices#3]")
		want(t, "both repaired at once", p.at("4 09:00").run("orders").run("prices").drain(nil),
			"orders 4 00:00, prices 4 00:00, load 4 00:00")
		want(t, "an old slot, from the history", p.run("prices", "2 00:00").drain(nil), "prices 2 00:00, load 2 00:00")
		want(t, "a healthy parent", p.run("orders").drain(nil), "orders 4 09:00")
		want(t, "and the other", p.at("4 09:05").run("prices").drain(nil), "prices 4 09:05, load 4 09:05 on orders 4 09:00")
		want(t, "day 5", p.at("5 00:00").drain(nil), "orders 5 00:00, prices 5 00:00, load 5 00:00")
		want(t, "the child by hand", p.at("5 08:00").run("load").drain(nil), "load 5 00:00")
		want(t, "counted", p.counted("load"), "skipped 2, missed 0")
	})
}

func TestPairingFollowsFromTheSchedules(t *testing.T) {
	for name, c := range map[string]struct{ a, b, zone, want string }{
		"an hour apart":   {"0 2 * * *", "0 3 * * *", "", "join 3 03:00 on a 3 02:00"},
		"over midnight":   {"0 23 * * *", "0 1 * * *", "", "join 3 01:00 on a 2 23:00"},
		"half a day":      {"0 12 * * *", "0 0 * * *", "", "join 2 12:00 on b 2 00:00"},
		"weekdays, first": {"0 2 * * 1-5", "0 3 * * *", "", "join 3 02:00 on b 3 03:00"},
		"frequent":        {"30 2 * * *", "0 * * * *", "", "join 3 02:30 on b 3 03:00"},
		"another zone":    {"0 2 * * *", "0 9 * * *", "Asia/Shanghai", "join 3 02:00 on b 3 01:00"},
	} {
		t.Run(name, func(t *testing.T) {
			b := on("b", c.b)
			b.Timezone = c.zone
			p := chain(t, on("a", c.a), b, after("join", "a", "b"))
			var last string
			p.started = func(claim *task.Task) {
				if claim.Spec.Name == "join" {
					last = p.describe(claim)
				}
			}
			for p.at("1 12:00"); p.now() <= march("3 06:00"); p.advance(time.Hour) {
				p.drain(nil)
			}
			want(t, "the last run", last, c.want)
		})
	}
}

func TestJoinCreatedBetweenItsParentsStartsInStep(t *testing.T) {
	p := chain(t, on("orders", "0 2 * * *"), on("prices", "0 3 * * *"))
	p.at("2 03:00").drain(nil)
	p.at("3 02:00").drain(nil)
	p.apply(after("load", "orders", "prices"))
	var inputs map[string]string
	p.started = func(claim *task.Task) { inputs = claim.State.Current.Inputs }
	want(t, "runs", p.at("3 03:00").drain(nil), "prices 3 03:00, load 3 03:00 on orders 3 02:00")
	want(t, "inputs", inputs, "map[orders:3 02:00 prices:3 03:00]")
}

func TestJoinWaitsForAFrequentParentThatFailsOrIsSlow(t *testing.T) {
	p := chain(t, on("daily", "0 2 * * *"), on("often", "* * * * *"), after("join", "daily", "often"))
	want(t, "failed", p.at("2 02:00").drain(outcomes{"often": task.Failed}), "daily 2 02:00, often 2 02:00")
	want(t, "running", p.at("2 02:01").drain(outcomes{"often": task.Running}), "often 2 02:01")
	want(t, "after it has skipped two", p.at("2 02:03").drain(nil), "join 2 02:00 on often 2 02:01")
}

func TestDiamondRunsOnceForEachRunOfItsRoot(t *testing.T) {
	p := chain(t, on("root", ""), after("a", "root"), after("b", "root"), after("join", "a", "b"))
	p.at("2 10:00").run("root").drain(outcomes{"b": task.Failed})
	p.at("2 11:00").run("root")
	want(t, "a is slow", p.drain(outcomes{"a": task.Running}), "root 2 11:00, a 2 11:00, b 2 11:00")
	want(t, "its rest", p.drain(nil), "join 2 11:00")
	want(t, "the first, repaired", p.run("b", "2 10:00").drain(nil), "b 2 10:00, join 2 10:00")
	want(t, "all again", p.run("root", "2 10:00").drain(nil), "root 2 10:00, a 2 10:00, b 2 10:00, join 2 10:00")
}

func TestChildWithItsOwnScheduleAlsoRunsWhenEachParentHasSucceeded(t *testing.T) {
	child := after("child", "a", "b")
	child.Schedule = "0 6 * * *"
	p := chain(t, on("a", "0 2 * * *"), on("b", ""), child)
	want(t, "one parent", p.at("2 02:00").drain(nil), "a 2 02:00")
	want(t, "both", p.at("2 03:00").run("b").drain(nil), "b 2 03:00, child 2 03:00 on a 2 02:00")
	p.at("2 04:00").run("b").drain(nil)
	want(t, "its own slot", p.at("2 06:00").drain(nil), "child 2 06:00")
	want(t, "which used b's", p.at("3 02:00").drain(nil), "a 3 02:00")
}

func TestSlowChildObeysItsOverlapAndMissed(t *testing.T) {
	for name, c := range map[string]struct {
		spec          task.Spec
		runs, counted string
	}{
		"skip":  {task.Spec{}, "", "skipped 3, missed 0"},
		"queue": {task.Spec{Overlap: task.OverlapQueue}, "child 1 12:03", "skipped 0, missed 2"},
		"all": {
			task.Spec{Overlap: task.OverlapQueue, Missed: task.MissedAll},
			"child 1 12:01, child 1 12:02, child 1 12:03", "skipped 0, missed 0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.spec.Name, c.spec.After = "child", []string{"parent"}
			p := chain(t, on("parent", "* * * * *"), c.spec)
			for minute := range 4 {
				p.at(fmt.Sprint("1 12:0", minute)).drain(outcomes{"child": task.Running})
			}
			want(t, "runs", p.drain(nil), c.runs)
			want(t, "counted", p.counted("child"), c.counted)
		})
	}
}

func TestChildWhoseParentStaysAwayIsOverdue(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		p := newPipeline(f, on("orders", "0 2 * * *"), on("prices", "0 3 * * *"), after("load", "orders", "prices"))
		overdue := func() string {
			return fmt.Sprint(p.list(TaskFilter{Overdue: true}, ByName, 9), view(f, (*Tx).Counts).Overdue)
		}
		p.at("2 03:00").drain(outcomes{"prices": task.Running})
		p.at("2 03:59")
		want(t, "while the parent may run", overdue(), "[] 0")
		p.drain(nil)

		p.pause("orders")
		p.at("3 03:00").drain(nil)
		want(t, "with a paused parent", overdue(), "[load] 1")
		want(t, "unreadable", view(f, (*Tx).Counts).Unreadable, "0")
		want(t, "why", p.why("load"),
			"It is waiting for orders to succeed for slot 2027-03-03T02:00:00Z. But orders is paused or disabled.")
		must(p.TellOverdue(t.Context()))
		want(t, "told", p.task("load").State.OverdueTold, "true")
		want(t, "by hand", p.run("orders", "3 02:00").drain(nil), "orders 3 02:00, load 3 03:00 on orders 3 02:00")
		want(t, "afterwards", overdue(), "[] 0")

		p.at("4 03:00").drain(nil)
		p.resume("orders")
		want(t, "once it is resumed", overdue()+", "+p.counted("load"), "[] 0, skipped 1, missed 0")
	})
}

func TestPauseOfAllLeavesNoChildOverdue(t *testing.T) {
	p := chain(t, on("parent", "@hourly"), after("child", "parent"))
	for _, name := range []string{"parent", "child"} {
		p.change(name, func(t *task.Task) { t.Hold(p.now(), march("1 15:30"), "ops", "") })
	}
	want(t, "overdue", p.at("1 15:59").task("child").OverdueBy(p.now()), "0s")
	want(t, "runs", p.at("1 16:00").drain(nil), "parent 1 16:00, child 1 16:00")
	want(t, "counted", p.counted("child"), "skipped 4, missed 0")
}

func TestNewScheduleCountsNoPastSlots(t *testing.T) {
	p := chain(t, on("parent", "@daily"), after("child", "parent"), after("grandchild", "child"))
	p.at("2 00:00").drain(nil)
	zoned := on("parent", "* * * * *")
	zoned.Timezone = "Asia/Shanghai"
	p.at("2 10:00").apply(zoned)
	want(t, "runs", p.at("2 10:01").drain(nil), "parent 2 10:01, child 2 10:01, grandchild 2 10:01")
	want(t, "counted", p.counted("grandchild"), "skipped 0, missed 0")
	want(t, "zone", p.task("grandchild").ZoneName(), "Asia/Shanghai")
}

func (p *pipeline) backfill(name, from, to string) (reaches []task.BackfillReach) {
	p.update(func(tx *Tx) error {
		root, err := tx.ChangeTask(name, func(t *task.Task) error {
			_, err := t.StartBackfill(p.now(), march(from), march(to))
			return err
		})
		if err == nil {
			reaches, err = tx.CountBackfill(root)
		}
		return err
	})
	return reaches
}

func TestBackfillTakesAnOutsideParentFromItsHistory(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		p := newPipeline(f, on("orders", "0 2 * * *"), on("source", "0 3 * * *"), after("prices", "source"),
			after("load", "orders", "prices"), after("report", "load"))
		p.at("2 03:00").drain(nil)
		p.at("3 03:00").drain(outcomes{"prices": task.Failed})
		p.at("4 03:00").drain(nil)
		var inputs []string
		p.started = func(claim *task.Task) {
			if claim.Spec.Name == "report" {
				inputs = append(inputs, claim.State.Current.Inputs["source"])
			}
		}
		want(t, "count", p.backfill("orders", "1 00:00", "4 03:00"), "[{load 2 2} {report 2 0}]")
		want(t, "runs", p.drain(nil), "orders 1 02:00, orders 2 02:00, load 2 03:00 on orders 2 02:00, report 2 03:00, "+
			"orders 3 02:00, orders 4 02:00, load 4 03:00 on orders 4 02:00, report 4 03:00")
		want(t, "inputs", inputs, "[2 03:00 4 03:00]")
		want(t, "counted", p.counted("report"), "skipped 3, missed 0")
	})
}

func TestBackfillNeverSticksOnADescendant(t *testing.T) {
	const next = "root 2 00:00"
	for name, interfere := range map[string]func(*pipeline){
		"fails":   func(p *pipeline) { p.finish(func(*task.Task) task.Outcome { return task.Failed }) },
		"cancel":  func(p *pipeline) { p.finish(func(*task.Task) task.Outcome { return task.Canceled }) },
		"deleted": func(p *pipeline) { p.delete("leaf"); p.delete("child") },
		"paused": func(p *pipeline) {
			p.finish(func(*task.Task) task.Outcome { return task.Succeeded })
			p.pause("leaf")
		},
		"unchained": func(p *pipeline) { p.apply(after("child")) },
	} {
		t.Run(name, func(t *testing.T) {
			p := chain(t, on("root", "@daily"), after("child", "root"), after("leaf", "child"))
			p.at("3 00:00").drain(nil)
			p.backfill("root", "1 00:00", "3 00:00")
			want(t, "held", p.drain(outcomes{"child": task.Running}), "root 1 00:00, child 1 00:00")
			interfere(p)
			var started []string
			p.started = func(claim *task.Task) { started = append(started, p.describe(claim)) }
			p.drain(nil)
			want(t, fmt.Sprint("the next slot among ", started), slices.Contains(started, next), "true")
		})
	}
}

func TestChainIsCutToItsNearestTasks(t *testing.T) {
	p := chain(t, on("a", "@daily"), after("b", "a"), after("c", "b"), after("d", "c"), after("beside", "a"))
	for limit, wanted := range map[int]string{3: "[b c d] true", 9: "[a b c d] false"} {
		c := p.task("c")
		want(t, "chain", view(p.fixture, func(tx *Tx) (string, error) {
			tasks, more, err := tx.Chain(c, limit)
			return fmt.Sprint(names(tasks), more), err
		}), wanted)
	}
}

// The first release ran load for a slot of orders as soon as prices had succeeded for any.
func TestMigratedJoinStartsInStep(t *testing.T) {
	const outOfStep = `"parents":["orders","prices"],"chain":{"slot":%d,"due":%[1]d}`
	for name, c := range map[string]struct{ first, state string }{
		"waiting for orders":     {"", `"parents":["prices"]`},
		"queued, before orders":  {"prices", fmt.Sprintf(outOfStep, march("3 00:00"))},
		"queued, before prices":  {"orders", fmt.Sprintf(outOfStep, march("3 00:00"))},
		"ran, before its prices": {"orders", `"runs":1`},
	} {
		t.Run(name, func(t *testing.T) {
			p := chain(t, on("orders", "@daily"), on("prices", "@daily"), after("load", "orders", "prices"))
			p.at("2 00:00").drain(nil)
			slow := outcomes{"orders": task.Running, "prices": task.Running}
			delete(slow, c.first)
			p.at("3 00:00").drain(slow)
			p.sql("UPDATE tickrun_states SET state = ? WHERE id = ?", "{"+c.state+`,"number":1}`, p.task("load").ID)
			for _, migrate := range []step{queueRequests, linkChains} {
				p.update(func(tx *Tx) error {
					_, err := migrate(tx, 0)
					return err
				})
			}
			want(t, "before the other parent", p.drain(slow), "")
			want(t, "after it", p.drain(nil), "load 3 00:00")
			want(t, "the next day", p.at("4 00:00").drain(nil), "orders 4 00:00, prices 4 00:00, load 4 00:00")
		})
	}
}

func TestParentWithShardsGivesOneResultForASlot(t *testing.T) {
	sharded := on("sharded", "@daily")
	sharded.Shards = 2
	p := chain(t, sharded, on("plain", "@daily"), after("join", "sharded", "plain"))
	p.at("2 00:00").tick()
	p.finish(func(claim *task.Task) task.Outcome {
		if claim.PartName() == "1" {
			return task.Failed
		}
		return task.Succeeded
	})
	want(t, "one shard failed", p.drain(nil), "plain 2 00:00, sharded 2 00:00, sharded 2 00:00")
	want(t, "next day", p.at("3 00:00").drain(nil), "plain 3 00:00, sharded 3 00:00, sharded 3 00:00, join 3 00:00")
	p.at("4 00:00").drain(nil)
	want(t, "from the history", p.backfill("plain", "2 00:00", "4 00:00"), "[{join 1 1}]")
	want(t, "runs", p.drain(nil), "plain 2 00:00, plain 3 00:00, join 3 00:00")
}

func TestJoinKeepsAResultThatRetentionTakes(t *testing.T) {
	p := chain(t, on("orders", "0 2 * * *"), on("prices", "0 3 * * *"), after("load", "orders", "prices"))
	p.at("2 02:00").drain(nil)
	p.sql("DELETE FROM tickrun_runs")
	var inputs map[string]string
	p.started = func(claim *task.Task) { inputs = claim.State.Current.Inputs }
	p.at("2 03:00").drain(nil)
	want(t, "inputs", inputs, "map[orders:2 02:00 prices:2 03:00]")
}

func TestJoinsStateIsBoundedWhileAParentStaysAway(t *testing.T) {
	p := chain(t, on("a", "* * * * *"), on("b", "* * * * *"), after("join", "a", "b"))
	p.pause("b")
	for range task.MaxChainBacklog + 5 {
		p.advance(time.Minute)
		p.drain(nil)
	}
	upstream := p.task("join").State.Upstream
	want(t, "joins and results", []int{len(upstream.Joins), len(upstream.Parents[0].Results)}, "[100 100]")
	p.resume("b")
	want(t, "counted", p.counted("join"), "skipped 105, missed 0")
}

func TestChainGoesOnAfterItsStatesWereDamaged(t *testing.T) {
	p := chain(t, on("parent", "@daily"), after("child", "parent"))
	p.sql("UPDATE tickrun_states SET state = '{'")
	p.resume("parent")
	p.resume("child")
	want(t, "runs", p.at("2 00:00").drain(nil), "parent 2 00:00, child 2 00:00")
}

func TestEachManualRunOfAParentGetsARunOfItsChild(t *testing.T) {
	parent := on("parent", "")
	parent.Overlap = task.OverlapQueue
	p := chain(t, parent, after("child", "parent"))
	var parents []task.ParentRun
	p.started = func(claim *task.Task) { parents = append(parents, claim.State.Current.Parents...) }
	p.run("parent").run("parent").run("parent").drain(outcomes{"child": task.Running})
	p.drain(nil)
	want(t, "parents", parents, "[parent#1 parent#2 parent#3]")
}

func TestChildOfAnyEndRunsEachSlotOnce(t *testing.T) {
	child := after("child", "parent")
	child.AfterFailure = child.After
	p := chain(t, on("parent", "@daily"), child)
	want(t, "failed", p.at("2 00:00").drain(outcomes{"parent": task.Failed}), "parent 2 00:00, child 2 00:00")
	want(t, "no work", p.at("3 00:00").drain(outcomes{"parent": task.NoWork}), "parent 3 00:00")
	want(t, "counted", p.counted("child"), "skipped 1, missed 0")
}
