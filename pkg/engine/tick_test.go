package engine

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestManyTicksOnThreeNodesRunEachSlotOnce(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		specs := f.many(200, "/ok")
		nodes := []*Engine{f.node(Options{}), f.node(Options{}), f.node(Options{})}
		f.due(specs...)
		var ticks []*Tick
		for i := range 50 {
			ticks = append(ticks, f.begin(nodes[i%3], 0))
		}
		succeeded := 0
		for _, tick := range ticks {
			succeeded += f.wait(tick).Succeeded
		}
		f.want("succeeded", succeeded, "200")
		f.want("a later tick", f.tick(nodes[0]), "{0 0 0 0}")
		for _, spec := range specs {
			f.want(spec.Name, f.requested(spec.Name), "1")
		}
	})
}

func TestNoTaskStarvesUnderASmallCap(t *testing.T) {
	t.Parallel()
	f := newFixture(t, t.TempDir()+"/tickrun.db")
	specs := f.many(5000, "/ok")
	f.due(specs...)
	result, err := f.begin(f.node(Options{Kinds: f.requestsUpTo(4)}), 0).Wait()
	f.check(err)
	f.want("result", result, "{5000 5000 0 0}")
	for _, spec := range specs {
		f.want(spec.Name, f.requested(spec.Name), "1")
	}
}

func TestAFullLaneHoldsItsCapAndDelaysNoOther(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(append(f.many(150, "/wait"), task.Spec{Name: "command", Schedule: "@hourly", Command: "true"})...)
		node := f.node(Options{Kinds: f.requestsUpTo(9)})
		tick := f.begin(node, 0)
		f.awaitOutcomes("command", "[succeeded]")
		f.awaitRequests(9)
		f.want("in flight", node.InFlight(task.KindHTTP), "9")
		close(f.release)
		f.want("result", f.wait(tick), "{151 151 0 0}")
	})
}

// On a slow database a tick's first claim may be its only one. Here one seat shows who had it.
func TestTicksBeginWithEachKindInTurn(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.check(f.db.Update(t.Context(), func(tx *store.Tx) error { return tx.PutGroup(task.Group{Name: "one", Limit: 1}) }))
		request := f.hourly("request", "/ok")
		request.Group = "one"
		// Neither holds a lease yet, which the clock's jump would end at the cost of a turn.
		fresh, tickedOnce := f.node(Options{}), f.node(Options{})
		f.tick(tickedOnce)
		f.due(request, task.Spec{Name: "command", Schedule: "@hourly", Command: "true", Group: "one"})
		var commandFirst []bool
		for _, node := range []*Engine{fresh, tickedOnce} {
			f.want("result", f.tick(node), "{2 2 0 0}")
			commandFirst = append(commandFirst, f.runs("command")[0].StartedAt.Before(f.runs("request")[0].StartedAt))
			f.setClock("13:00:01")
		}
		f.want("the command went first", commandFirst, "[false true]")
	})
}

func TestHostThatHangsLeavesPlacesForOthers(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		healthy := f.hourly("healthy", "/ok")
		healthy.Schedule = "@every 1s"
		healthy.HTTP.URL = strings.Replace(healthy.HTTP.URL, "127.0.0.1", "localhost", 1)
		f.due(append(f.many(150, "/wait"), healthy)...)
		node := f.node(Options{Kinds: f.requestsUpTo(100)})
		hanging := f.begin(node, 0)
		f.awaitRequests(90)
		before := f.requested("healthy")
		go node.SelfTick()
		f.awaitRequest("healthy", before+3)
		f.want("tasks that started", len(f.awaitRequests(0)), "91")
		close(f.release)
		f.wait(hanging)
		f.awaitRequests(151)
	})
}

func TestOpenManualRunsDoNotShutTicksOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, databases.SQLite(t))
	f.due(f.hourly("backup", "/ok"))
	node := f.node(Options{})
	node.openTicks[fromPerson].Store(maxOpenTicks)
	_, err := node.Serve(t.Context(), 1)
	f.want("one more manual run is refused", errors.Is(err, ErrBusy), "true")
	f.want("a tick", f.tick(node), "{1 1 0 0}")
}

func TestDefaultWindowServesItsSecondsAndKeepsNoMinuteScheduleAwake(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		minutely, once := f.hourly("minutely", "/ok"), f.hourly("once", "/fail")
		minutely.Schedule, once.Schedule = "* * * * *", "@at 2020-03-02T12:00:03Z"
		f.due(minutely, once)
		tick, err := f.node(Options{}).Tick(t.Context(), nil)
		f.check(err)
		f.want("result", f.wait(tick), "{2 1 1 0}")
		f.want("missed", f.runs("minutely")[0].Missed, "29")
		run := f.runs("once")[0]
		f.want("started early", run.StartedAt.Before(run.Slot), "false")
	})
}

func TestWindowAndBudgetArithmetic(t *testing.T) {
	minute := task.At(time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC))
	for offset, want := range map[task.Time]task.Time{-2001: -1, -2000: 59_999, 0: 59_999, 57_999: 59_999} {
		if got := defaultHorizon(minute+offset) - minute; got != want {
			t.Errorf("a tick at %+dms ends at %dms, want %d", offset, got, want)
		}
	}
	timeouts := map[time.Duration]time.Duration{
		0:                time.Hour,
		27 * time.Second: 5 * time.Second,
		5 * time.Minute:  231 * time.Second,
		3 * time.Hour:    time.Hour,
	}
	for limit, want := range timeouts {
		if got := budget(limit).defaultTimeout(); got != want {
			t.Errorf("under a budget of %s the default timeout is %s, want %s", limit, got, want)
		}
	}
}

func TestBudgetPassesOverWhatCannotFit(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		long := f.hourly("long", "/ok")
		long.Timeout = task.Duration(5 * time.Minute)
		f.due(long, f.hourly("unset", "/ok"))
		f.want("under the budget", f.tick(f.node(Options{Budget: 5 * time.Minute})).Claimed, "1")
		f.want("long ran", f.requested("long"), "0")
		f.want("under a larger one", f.tick(f.node(Options{Budget: 6 * time.Minute})).Claimed, "1")
	})
}

func TestChainsGroupsAndBackfillsFinishWithinOneTick(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		specs := f.many(5, "/ok")
		for i := range specs {
			specs[i].Group = "one at a time"
		}
		load := f.hourly("load", "/fail")
		repair := task.Spec{Name: "repair", Command: "true", AfterFailure: []string{"load"}}
		load.Schedule, load.After = "", []string{"ok-0", "ok-4"}
		f.due(append(specs, load, repair, f.hourly("past", "/ok"))...)
		f.change("past", func(now task.Time, t *task.Task) error {
			_, err := t.StartBackfill(now, now.Add(-4*time.Hour), now.Add(-time.Minute))
			return err
		})
		f.want("result", f.tick(f.node(Options{})), "{11 10 1 0}")
		f.want("repair", f.outcomes("repair"), "[succeeded]")
	})
}

func TestServeRunsOnlyItsTaskAndTimeoutsHoldForEveryCause(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		hang := f.hourly("hang", "/wait")
		hang.Timeout = task.Duration(50 * time.Millisecond)
		hang.Retries = 1
		hang.RetryDelay = task.Duration(time.Millisecond)
		hang.RetryOn = []task.Outcome{task.TimedOut}
		child := f.hourly("child", "/wait")
		child.Schedule, child.Timeout, child.AfterFailure = "", hang.Timeout, []string{"hang"}
		f.due(hang, child, f.hourly("other", "/ok"))
		node := f.node(Options{})
		id := f.change("child", func(now task.Time, t *task.Task) error {
			_, err := t.RequestRun(now, 0, nil, "ops")
			return err
		})
		tick, err := node.Serve(t.Context(), id)
		f.check(err)
		f.want("served", f.wait(tick), "{1 0 1 0}")

		f.wait(f.begin(node, time.Minute))
		f.want("by tick and retry", f.outcomes("hang"), "[timed_out timed_out]")
		f.want("by hand and chain", f.outcomes("child"), "[timed_out timed_out]")
	})
}

func TestTickServesTheSlotsOfATaskThatAnEarlierTickStillRuns(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		slow := f.hourly("slow", "/wait")
		slow.Schedule, slow.Overlap = "0,30 0 12 * * *", task.OverlapReplace
		f.due(slow)
		first := f.begin(f.node(Options{}), 0)
		f.awaitRequest("slow", 1)
		second := f.begin(f.node(Options{}), 50*time.Second)
		f.setClock("12:00:30")
		f.want("first tick", f.wait(first), "{1 0 1 0}")
		f.awaitRequest("slow", 2)
		close(f.release)
		f.want("second tick", f.wait(second), "{1 1 0 0}")
		f.want("outcomes", f.outcomes("slow"), "[succeeded canceled]")
	})
}

func TestDrainWaitsForRunsAndInterruptEndsThem(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(f.many(2, "/wait")...)
		node := f.node(Options{Kinds: f.requestsUpTo(1)})
		go node.SelfTick()
		started := f.awaitRequests(1)[0]
		node.drain()
		_, err := node.Tick(t.Context(), nil)
		f.want("a new tick is refused", errors.Is(err, ErrDraining), "true")
		f.want("while draining", f.outcomes(started), "[running]")
		node.Interrupt()
		node.Drain()
		f.want("afterwards", append(f.outcomes("wait-0"), f.outcomes("wait-1")...), "[interrupted]")
	})
}

func TestTickRunsWhatItsBookmarkHasPassed(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		specs := f.many(600, "/ok")
		// These have the lowest ids, and come after all the others in the index.
		for i := range specs[:50] {
			specs[i].Schedule = "1 0 * * * *"
		}
		f.due(specs...)
		f.want("result", f.tick(f.node(Options{})), fmt.Sprint(TickResult{Claimed: 600, Succeeded: 600}))
	})
}
