package main_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

// serve starts a mock. Start it before the nodes, so that it outlives them.
func serve(t testing.TB, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// postAtOnce shares simultaneous requests among the nodes.
func postAtOnce(path string, count int, group ...*node) (statuses []int, replies []string) {
	statuses, replies = make([]int, count), make([]string, count)
	var posting sync.WaitGroup
	for i := range count {
		posting.Go(func() { statuses[i], replies[i] = group[i%len(group)].request(nodes.Token, http.MethodPost, path) })
	}
	posting.Wait()
	return statuses, replies
}

// tickAtOnce shares ticks among the nodes, and returns how many runs they claimed.
func tickAtOnce(t testing.TB, ticks int, group ...*node) (claimed int) {
	t.Helper()
	statuses, replies := postAtOnce("/tick?window=0", ticks, group...)
	for i, reply := range replies {
		if statuses[i] != http.StatusOK {
			t.Fatalf("a tick got %d %s; its node's warnings: %q", statuses[i], reply,
				matches(`(.*"level":"(?:WARN|ERROR)".*)`, group[i%len(group)].Log()))
		}
		claimed += decode[api.TickResult](t, reply).Claimed
	}
	return claimed
}

// checkOneRunASlot has three nodes race for 300 instant tasks, twice.
func checkOneRunASlot(t *testing.T, c *cluster) {
	a, b := c.pair()
	third := c.start("c")
	a.apply("tasks:\n%s", many(300, "instant", `schedule: "@every 3s", command: . $WORK/mark`))
	a.awaitDue("instant-299")
	// This fills the pools. On a starved machine two dozen logins at once can
	// outlast the few seconds after which a node takes its database to be away.
	postAtOnce("/sweep", 48, a, b, third)

	claimed := tickAtOnce(t, 48, a, b, third) + tickAtOnce(t, 48, a, b, third)

	marks := slices.Sorted(slices.Values(c.marks()))
	same(t, "executions against claims", len(marks), claimed)
	same(t, "different slots against executions", len(slices.Compact(slices.Clone(marks))), len(marks))
	same(t, "tasks that ran", len(slices.Compact(pluck(marks,
		func(mark string) string { return strings.Fields(mark)[0] }))), 300)
	history := pluck(decode[[]task.Run](t, b.Taskctl("runs", "--limit", "0", "--json")), func(r task.Run) string {
		return r.Task + " " + stamp(r.Slot)
	})
	slices.Sort(history)
	same(t, "the history against the marks", history, marks)
}

func TestSimultaneousTicksRunEachSlotOnce(t *testing.T) { onEachDatabase(t, checkOneRunASlot) }

func TestOneTickRunsEverySlotInItsWindow(t *testing.T) {
	c := onSQLite(t)
	n := c.start("a")
	// With these policies a slow machine delays slots and drops none.
	n.apply(`tasks: [{name: often, schedule: "@every 2s", missed: all, overlap: queue, command: . $WORK/mark}]`)
	first, asked := n.task("often").NextRunAt, time.Now()

	result := decode[api.TickResult](t, n.Taskctl("tick", "--window", "7s", "--json"))

	runs := n.runs("often")
	same(t, "the tick's counts", result, api.TickResult{Claimed: len(runs), Succeeded: len(runs)})
	same(t, "slots", slots(runs), series(first, 2*time.Second, len(runs)))
	if next := n.task("often").NextRunAt; next.Before(asked.Add(7 * time.Second)) {
		t.Errorf("the tick of %s left the slot %s", asked, next)
	}
	for _, run := range runs {
		if run.StartedAt.Before(run.Slot) {
			t.Errorf("run %d started at %s, before its slot", run.Number, run.StartedAt)
		}
	}
}

func TestTickWithNothingInItsWindowAnswersAtOnce(t *testing.T) {
	n := onSQLite(t).start("a")
	n.apply(`tasks: [{name: later, schedule: "@at 2099-01-01T00:00:00Z", command: date}]`)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := n.API.TickWithResponse(ctx, &api.TickParams{Window: "1h"})
	check(t, err)
}

func TestRunOutlivesItsTicker(t *testing.T) {
	t.Parallel()
	for name, tick := range map[string]func(*cluster, *node){
		"that does not wait": func(_ *cluster, n *node) { n.beginTick() },
		"that hangs up": func(c *cluster, n *node) {
			ctx, hangUp := context.WithCancel(c.t.Context())
			defer hangUp()
			answered := make(chan error, 1)
			go func() {
				_, err := n.API.TickWithResponse(ctx, &api.TickParams{Window: "0"})
				answered <- err
			}()
			c.awaitMark("start slow#1")
			hangUp()
			if err := <-answered; !errors.Is(err, context.Canceled) {
				c.t.Errorf("the tick answered before its run ended: %v", err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := onSQLite(t)
			n := c.start("a")
			n.apply(`tasks: [{name: slow, schedule: "@every 1s", command: . $WORK/hold}]`)
			n.awaitDue("slow")

			tick(c, n)
			c.awaitMark("start slow#1")
			n.awaitDue("slow")
			same(t, "a second tick", n.tick(), api.TickResult{})

			n.Taskctl("pause", "slow")
			c.release()
			same(t, "outcome", n.awaitRun("slow", 1).Outcome, task.Succeeded)
			same(t, "marks", c.marks(), []string{"start slow#1", "end slow#1"})
		})
	}
}

func TestBudgetBoundsTheTickAndFlagsWhatCannotFit(t *testing.T) {
	c := onSQLite(t)
	n := c.start("a", "--budget", "23s")
	says(t, n.apply(`tasks:
- {name: hangs, schedule: "@every 1s", command: sleep 600}
- {name: too-long, schedule: "@every 1s", timeout: 17s, command: date}`),
		"too-long", "fits no node's budget, which allows 16s")
	says(t, n.Taskctl("list", "too-long"), "cannot run")
	same(t, "the metric", n.metrics()[`tickrun_task_unrunnable{task="too-long"}`], 1)

	// Without the budget this would stay open for an hour.
	result := decode[api.TickResult](t, n.post("/tick?window=1h"))

	same(t, "the tick's counts", result, api.TickResult{Claimed: len(n.runs("hangs")), Failed: len(n.runs("hangs"))})
	same(t, "the error of a run with no timeout of its own", n.awaitRun("hangs", 1).Error, "timed out after 4s")
	says(t, n.task("too-long").Why, "budget")

	unlimited := c.start("b")
	same(t, "the problem, beside a node with no budget", n.task("too-long").Problem, "")
	same(t, "outcome", unlimited.run("too-long").Outcome, task.Succeeded)
}

// slowTarget answers /slow only when the caller gives up.
func slowTarget(t testing.TB) string {
	return serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-r.Context().Done()
		}
	})
}

func TestSlowRunsDelayNoOtherTask(t *testing.T) {
	c := onSQLite(t)
	target := slowTarget(t)
	n := c.start("a")
	n.apply("tasks:\n%s%s", many(100, "command", `schedule: "@every 1s", command: sleep 600`),
		many(500, "request", fmt.Sprintf(`schedule: "@every 1s", http: {url: "%s/slow"}`, target)))
	n.awaitDue("request-499")
	n.beginTick()
	inFlight := func() [2]float64 {
		m := n.metrics()
		return [2]float64{m[`tickrun_node_runs_in_flight{kind="command"}`], m[`tickrun_node_runs_in_flight{kind="http"}`]}
	}
	n.await("all have started", func() bool { return n.status().Tasks.Running == 600 })

	n.apply(`tasks:
- {name: quick-command, schedule: "@every 1s", command: date}
- {name: quick-request, schedule: "@every 1s", http: {url: %q}}`, target)
	n.awaitDue("quick-request")
	same(t, "the next tick", n.tick(), api.TickResult{Claimed: 2, Succeeded: 2})
	n.await("only the slow runs are in flight", func() bool { return inFlight() == [2]float64{100, 500} })
}

func TestFullCapOfCommandsHoldsBackNoRequest(t *testing.T) {
	c := onSQLite(t)
	target := slowTarget(t)
	n := c.start("a", "--self-tick", "--max-commands", "2")
	n.apply("tasks:\n%s- {name: request, schedule: '@every 1s', http: {url: %q}}",
		many(5, "command", `schedule: "@every 1s", command: . $WORK/hold`), target)

	n.await("two commands have started", func() bool { return len(c.marks()) >= 2 })
	same(t, "outcome", n.awaitRun("request", int(n.task("request").RunNumber)+2).Outcome, task.Succeeded)
	same(t, "commands started", len(c.marks()), 2)

	c.release()
	for i := range 5 {
		n.awaitRun(fmt.Sprint("command-", i), 1)
	}
	same(t, "most commands at once", c.mostAtOnce(), 2)
}

func TestNoneOfManyDueTasksStarvesUnderASmallCap(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	calls := map[string]int{}
	target := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		calls[r.Header.Get("Tickrun-Task")]++
	})
	n := newCluster(t, databases.Postgres(t)).start("a", "--max-requests", "4")
	n.apply("tasks:\n%s", many(5000, "due", fmt.Sprintf(`schedule: "@every 1s", http: {url: %q}`, target)))
	n.awaitDue("due-4999")

	same(t, "the tick's counts", n.tick(), api.TickResult{Claimed: 5000, Succeeded: 5000})
	mu.Lock()
	defer mu.Unlock()
	same(t, "tasks called", len(calls), 5000)
}

func TestHangingTaskTimesOutHoweverItStarted(t *testing.T) {
	n := onSQLite(t).start("a")
	n.apply(`tasks:
- {name: ticked, schedule: "@every 1s", timeout: 1s, command: sleep 600}
- {name: chained, after_failure: [ticked], timeout: 1s, command: sleep 600}
- {name: retried, retries: 1, retry_delay: 1ms, retry_on: [timed_out], timeout: 1s, command: sleep 600}`)
	n.run("retried")
	n.awaitDue("ticked")
	n.tick()

	runs := []task.Run{n.awaitRun("ticked", 1), n.awaitRun("chained", 1), n.awaitRun("retried", 1),
		n.awaitRun("retried", 2)}
	same(t, "runs", pluck(runs, func(r task.Run) string { return fmt.Sprint(r.Cause, " ", r.Attempt, " ", r.Outcome) }),
		[]string{"schedule 1 timed_out", "chain 1 timed_out", "manual 1 timed_out", "manual 2 timed_out"})
}
