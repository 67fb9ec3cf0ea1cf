package main_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

func TestRetriesBackOffAcrossNodesAndACrash(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks:
- {name: flaky, retries: 5, retry_delay: 1s, command: "[ $TICKRUN_RUN -ge 3 ]"}
- {name: hopeless, retries: 1, retry_delay: 1s, command: "false"}
- {name: hangs, retries: 5, retry_delay: 1s, timeout: 100ms, command: sleep 600}`)
		a.run("hangs")
		a.run("hopeless")
		first := a.run("flaky")
		a.Kill()

		b.tickUntil("the retries are over", func() bool {
			return b.task("flaky").LastOutcome == task.Succeeded && b.task("hopeless").Totals.Runs >= 2
		})

		runs := b.runs("flaky")
		same(t, "attempts", pluck(runs, func(r task.Run) int { return r.Attempt }), []int{1, 2, 3})
		same(t, "slots", slots(runs), series(first.Slot, 0, 3))
		for i, backoff := range []time.Duration{time.Second, 2 * time.Second} {
			if waited := runs[i+1].StartedAt.Sub(*runs[i].FinishedAt); waited < backoff {
				t.Errorf("attempt %d came after %s, want %s or more", i+2, waited, backoff)
			}
		}
		for name, want := range map[string][]task.Outcome{"hopeless": {task.Failed, task.Failed}, "hangs": {task.TimedOut}} {
			same(t, name, outcomes(b.runs(name)), want)
			same(t, "the next run of "+name, b.task(name).NextRunAt, time.Time{})
		}
	})
}

func TestNextSlotSupersedesARetry(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		n := c.start("a")
		n.apply(`tasks: [{name: often, schedule: "@every 1s", retries: 3, retry_delay: 1h, command: "false"}]`)
		n.tickUntil("two slots have run", func() bool { return n.task("often").Totals.Runs >= 2 })
		same(t, "attempt", n.awaitRun("often", 2).Attempt, 1)
	})
}

// defineAt stores tasks as if they had been applied at an earlier time.
func (c *cluster) defineAt(then time.Time, specs ...task.Spec) {
	c.t.Helper()
	clock := func(task.Time) task.Time { return task.At(then) }
	testkit.Eventually(c.t, "the tasks are stored", func() bool {
		db, err := store.Open(c.t.Context(), store.Options{URL: c.url, Clock: clock})
		if err == nil {
			defer db.Close()
			err = db.Update(c.t.Context(), func(tx *store.Tx) error { return tx.Define(specs) })
		}
		if errors.Is(err, store.ErrUnavailable) {
			return false // as a node would, wait for a busy server
		}
		check(c.t, err)
		return true
	})
}

func TestMissedSlotsFollowTheirPolicyAfterADowntime(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		start := time.Now().Truncate(time.Second).Add(-10 * time.Second).UTC()
		often := func(name string, missed task.MissedPolicy, maxLateness time.Duration) task.Spec {
			return task.Spec{
				Name: name, Schedule: "@every 1s", Overlap: task.OverlapQueue, Command: "true", Missed: missed,
				MaxLateness: task.Duration(maxLateness), StartsAt: &start, EndsAt: new(start.Add(4 * time.Second)),
			}
		}
		c.defineAt(start.Add(-time.Minute),
			often("once", "", 0), often("all", "all", 0), often("skip", "skip", time.Second))
		a, b := c.pair()
		same(t, "the first slot", a.task("all").NextRunAt, start)

		same(t, "runs claimed by two nodes", tickAtOnce(t, 2, a, b), 5)

		n := c.start("c")
		same(t, "slots of all", slots(n.runs("all")), series(start, time.Second, 4))
		same(t, "slots of once", slots(n.runs("once")), series(start.Add(3*time.Second), 0, 1))
		for name, want := range map[string]api.Totals{"all": {Runs: 4}, "once": {Runs: 1, Missed: 3}, "skip": {Missed: 4}} {
			same(t, "totals of "+name, n.task(name).Totals, want)
		}
		same(t, "the metric", n.metrics()["tickrun_missed_slots_total"], 7)
		says(t, n.task("all").Why, "no slot left")
	})
}

func TestSlotsDuringARunAreSkippedOrQueued(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks:
- {name: skip, schedule: "@every 1s", command: sleep 2}
- {name: queue, schedule: "@every 1s", overlap: queue, missed: all, command: sleep 2}`)
		a.awaitDue("queue")
		a.tick()
		b.tickUntil("each has run twice", func() bool {
			return b.task("skip").RunNumber >= 2 && b.task("queue").RunNumber >= 2
		})

		skip, queue := b.runs("skip"), b.runs("queue")
		same(t, "slots skipped", skip[0].Skipped, int64(skip[0].Exectime))
		same(t, "the slot after them", skip[1].Slot,
			skip[0].Slot.Add(time.Duration(1+skip[0].Skipped+skip[1].Missed)*time.Second))
		same(t, "queued slots", slots(queue), series(queue[0].Slot, time.Second, len(queue)))
	})
}

func TestManualRunQueuesBehindAnotherNodesRun(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks: [{name: queue, overlap: queue, command: . $WORK/hold}]`)
		a.begin("queue")
		c.awaitMark("start queue#1")

		same(t, "state", b.begin("queue").State, api.PendingStateQueued)
		b.Kill() // the request is in the database
		c.release()
		a.awaitRun("queue", 2)
		same(t, "marks", c.marks(), []string{"start queue#1", "end queue#1", "start queue#2", "end queue#2"})
	})
}

func TestReplaceCancelsAndWaitsBeforeItStarts(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair("--self-tick")
		a.apply(`tasks: [{name: fresh, schedule: "@every 3s", overlap: replace, command: . $WORK/hold}]`)
		b.await("three runs have started", func() bool { return len(c.marks()) >= 5 })

		run := b.awaitRun("fresh", 1)
		same(t, "how the first ended", [2]string{string(run.Outcome), run.Error},
			[2]string{"canceled", "replaced by the next slot"})
		same(t, "most runs at once", c.mostAtOnce(), 1)
	})
}

func TestJitterIsStableAcrossNodesAndRestarts(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		const period = 2 * time.Second
		offset := func(n *node, name string) time.Duration {
			due := n.task(name).NextRunAt
			return due.Sub(due.Truncate(period))
		}
		a := c.start("a")
		a.apply("tasks:\n%s", many(2, "spread", `schedule: "@every 2s", jitter: 2s, command: "true"`))
		offsets := []time.Duration{offset(a, "spread-0"), offset(a, "spread-1")}
		if offsets[0] == offsets[1] {
			t.Fatalf("both tasks start %s after their slots", offsets[0])
		}
		a.Kill()

		b := c.start("b")
		b.post("/tick?window=3s")
		for i, name := range []string{"spread-0", "spread-1"} {
			same(t, "offset of "+name, offset(b, name), offsets[i])
			run := b.awaitRun(name, 1)
			if !run.Slot.Equal(run.Slot.Truncate(period)) || run.StartedAt.Before(run.Slot.Add(offsets[i])) {
				t.Errorf("%s ran for %s at %s, with an offset of %s", name, run.Slot, run.StartedAt, offsets[i])
			}
		}
	})
}

func TestRetentionKeepsTheLatestRunsAndTheLastFailure(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		keepsFrom := func(n *node, first int64) {
			want := []int64{2}
			for number := first; number <= 30; number++ {
				want = append(want, number)
			}
			n.tickUntil(fmt.Sprint("the runs left are ", want), func() bool {
				return slices.Equal(pluck(n.runs("busy"), func(r task.Run) int64 { return r.Number }), want)
			})
		}
		a := c.start("a", "--keep-runs", "15")
		a.apply(`tasks: [{name: busy, command: "[ $TICKRUN_RUN -gt 2 ]"}]`)
		for range 30 {
			a.run("busy")
		}
		keepsFrom(a, 16)
		a.stop()

		b := c.start("b", "--keep-for", "1s")
		keepsFrom(b, 21)
		same(t, "totals", b.task("busy").Totals, api.Totals{Runs: 30, Failures: 2})
		same(t, "the metric", b.metrics()["tickrun_run_exectime_seconds_count"], 30)
	})
}
