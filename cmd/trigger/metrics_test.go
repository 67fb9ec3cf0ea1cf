package main_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
)

func TestEveryNodeGivesTheSameMetricsAfterACrash(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks: [{name: good, command: "true"}, {name: 'say "no"', command: "false"}]`)
		a.run("good")
		b.run("good")
		b.run(`say "no"`)
		a.tick()

		before := a.sharedMetrics()
		for series, want := range map[string]float64{
			`tickrun_task_runs_total{task="good"}`: 2, `tickrun_task_status{task="good"}`: 0,
			`tickrun_task_failures_total{task="say \"no\""}`: 1, `tickrun_task_status{task="say \"no\""}`: 2,
			`tickrun_runs_total{outcome="succeeded"}`: 2, `tickrun_runs_total{outcome="lost"}`: 0,
			`tickrun_run_lateness_seconds_count`: 3, `tickrun_tasks{status="failed"}`: 1, `tickrun_database_up`: 1,
		} {
			if got, present := before[series]; !present || got != want {
				t.Errorf("%s is %v (present: %v), want %v", series, got, present, want)
			}
		}
		same(t, "the other node's", b.sharedMetrics(), before)
		a.Kill()
		same(t, "the restarted node's", c.start("a").sharedMetrics(), before)
	})
}

func TestSeriesAreBoundedByLiveTasks(t *testing.T) {
	c := onSQLite(t)
	target := slowTarget(t)
	n := c.start("a", "--max-task-series", "2")
	const live = "tasks:\n- {name: first, command: date}\n"
	series := func() []string { return slices.Sorted(maps.Keys(n.metrics())) }
	n.apply(live)
	before := series()

	n.apply("tasks:\n%s- {name: last, command: 'false'}",
		many(200, "brief", fmt.Sprintf(`schedule: "@every 1s", http: {url: %q}`, target)))
	n.awaitDue("brief-199")
	n.tick()
	n.run("last")
	capped := n.metrics()
	same(t, "tasks left out", capped["tickrun_omitted_tasks"], 200)
	same(t, "a failing task, which is never the one left out", capped[`tickrun_task_failures_total{task="last"}`], 1)

	n.applyExits(0, live, "--prune", "--yes")
	for i := range 20 {
		n.answers(http.StatusNotFound, http.MethodGet, fmt.Sprint("/v1/random-", i))
	}
	same(t, "series", series(), before)
}
