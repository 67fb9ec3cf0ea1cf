package main_test

import (
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

// shortLease is for tests that wait for one, and still rides out a busy machine.
const shortLease = 8 * time.Second

// stubborn's first run never ends, and has a child that ignores TERM.
const stubborn = `tasks:
- name: stubborn
  schedule: "@every 1s"
  command: |
    [ $TICKRUN_RUN -gt 1 ] && exit
    echo so far
    (trap '' TERM; exec sleep 600) &
    echo $! >> $WORK/pids
    echo $$ >> $WORK/pids
    wait`

func (n *node) sweep(query string) api.SweepResult {
	n.t.Helper()
	return decode[api.SweepResult](n.t, n.post("/sweep"+query))
}

func TestKilledNodesRunIsLostAndItsTaskGoesOn(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair("--lease", shortLease.String())
		a.applySurely(stubborn)
		a.awaitDue("stubborn")
		a.beginTick()
		pids := c.awaitProcesses(2)
		b.await("the output is shared", func() bool { return b.output("stubborn", 1) != "" })

		a.Kill()
		testkit.Eventually(t, "no process of the run is left", func() bool { return !slices.ContainsFunc(pids, alive) })

		b.await("a tick sweeps", func() bool { return b.tick().Swept == 1 })
		lost := b.awaitRun("stubborn", 1)
		same(t, "outcome", lost.Outcome, task.Lost)
		same(t, "output", b.output("stubborn", 1), "so far\n")
		if held := lost.FinishedAt.Sub(lost.StartedAt); held < shortLease/2 {
			t.Errorf("swept %s after its start, while its lease was live", held)
		}
		next := b.awaitRun("stubborn", 2)
		same(t, "the next run", [2]string{next.Node, string(next.Outcome)}, [2]string{"b", "succeeded"})
	})
}

func TestStoppedNodesRunIsDeadBeforeItIsSweptAndStaysLost(t *testing.T) {
	// Not on SQLite, where a process that is stopped inside a write holds the whole file.
	onEachServer(t, func(t *testing.T, c *cluster) {
		a, b := c.pair("--lease", shortLease.String())
		a.applySurely(stubborn)
		a.beginSurely("stubborn")
		pids := c.awaitProcesses(2)

		a.Signal(syscall.SIGSTOP)
		b.await("a sweep finds the run", func() bool { return b.sweep("").Swept == 1 })
		if slices.ContainsFunc(pids, alive) {
			t.Error("the task was freed while its command was alive")
		}
		same(t, "the next run", b.run("stubborn").Outcome, task.Succeeded)

		a.Signal(syscall.SIGCONT)
		same(t, "a run on the node that came back", a.run("stubborn").Outcome, task.Succeeded)
		a.stop()
		same(t, "outcomes", outcomes(b.runs("stubborn")), []task.Outcome{task.Lost, task.Succeeded, task.Succeeded})
	})
}

func TestRunOfFiveLeasesIsNeverSweptEvenWhileItsNodeDrains(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair("--lease", shortLease.String())
		a.applySurely(`tasks: [{name: long, command: . $WORK/hold}]`)
		a.beginSurely("long")
		c.awaitMark("start long#1")
		sweepFor := func(leases time.Duration) {
			for end := time.Now().Add(leases * shortLease); time.Now().Before(end); time.Sleep(time.Second) {
				same(t, "runs swept", b.sweep("").Swept, 0)
			}
		}
		sweepFor(3)

		a.Signal(syscall.SIGTERM)
		a.await("a is not ready", func() bool {
			status, _ := a.request("", http.MethodGet, "/ready")
			return status == http.StatusServiceUnavailable
		})
		says(t, a.answers(http.StatusServiceUnavailable, http.MethodPost, "/tick"), "shutting down")
		sweepFor(2)
		same(t, "status, asked of the draining node", a.task("long").Status, api.TaskStatusRunning)

		c.release()
		same(t, "exit code", a.Wait(), 0)
		same(t, "outcomes", outcomes(b.runs("long")), []task.Outcome{task.Succeeded})
	})
}

func TestShutdownInterruptsRuns(t *testing.T) {
	t.Parallel()
	for name, drain := range map[string]string{"on a second signal": "0", "when the drain is over": "1s"} {
		t.Run(name, func(t *testing.T) {
			c := onSQLite(t)
			a := c.start("a", "--drain", drain)
			a.apply(stubborn)
			a.begin("stubborn")
			pids := c.awaitProcesses(2)

			a.Signal(syscall.SIGTERM)
			if drain == "0" {
				a.awaitLog("shutting down")
				a.Signal(syscall.SIGINT)
			}
			same(t, "exit code", a.Wait(), 0)
			if slices.ContainsFunc(pids, alive) {
				t.Error("a process of the run outlived its node")
			}

			b := c.start("b")
			same(t, "outcomes", outcomes(b.runs("stubborn")), []task.Outcome{task.Interrupted})
			same(t, "output", b.output("stubborn", 1), "so far\n")
			same(t, "the next run, with no lease to wait for", b.run("stubborn").Outcome, task.Succeeded)
		})
	}
}

func TestOtherNodesRefuseASecondCopyAndCanCancel(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks: [{name: long, schedule: "@every 1s", command: . $WORK/hold}]`)
		a.begin("long")
		c.awaitMark("start long#1")
		b.Kill()
		b = c.start("b")

		b.awaitDue("long")
		same(t, "a tick on the restarted node", b.tick(), api.TickResult{})
		says(t, exits(t, 1, b.Command("run", "long")), "already running (#1 on a")

		b.Taskctl("cancel", "long")
		run := b.awaitRun("long", 1)
		same(t, "outcome", run.Outcome, task.Canceled)
		says(t, run.Error, "canceled by")
		same(t, "marks", c.marks(), []string{"start long#1", "end long#1"})
	})
}

func TestSweepOnlyReportsLiveRunsUnlessForced(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks: [{name: long, command: . $WORK/hold}]`)
		a.begin("long")
		c.awaitMark("start long#1")
		counts := func(query string) [3]int {
			result := b.sweep(query)
			return [3]int{result.Swept, len(result.Live), len(result.Canceled)}
		}

		same(t, "lost, live and canceled of a young run", counts("?older_than=1h&force=true"), [3]int{})
		b.await("the run is reported", func() bool { return counts("?older_than=1s") == [3]int{0, 1, 0} })
		says(t, b.answers(http.StatusBadRequest, http.MethodPost, "/sweep?force=true"), "older_than")
		same(t, "marks", c.marks(), []string{"start long#1"})

		says(t, b.Taskctl("sweep", "--older-than", "1s", "--force"), "long\t1\tcanceled")
		same(t, "outcome", b.awaitRun("long", 1).Outcome, task.Canceled)
		same(t, "marks", c.marks(), []string{"start long#1", "end long#1"})
	})
}

func TestForcedSweepEndsAGraceAndTheNodeKillsTheRunWhenItIsBack(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *cluster) {
		const tickToken = "tick-token-of-the-tests"
		c.env = append(c.env, "TICKRUN_TICK_TOKEN="+tickToken)
		proxy := c.proxy()
		a, b := c.at(proxy.URL).start("a", "--lease", shortLease.String()), c.start("b")
		a.applySurely(`tasks: [{name: long, outage_grace: 30m, command: 'echo so far; echo $$ >> $WORK/pids; sleep 600'}]`)
		a.beginSurely("long")
		pids := c.awaitProcesses(1)
		proxy.Cut()
		b.await("the run is silent", func() bool { return b.runs("long")[0].Silent })

		const force = "?older_than=0&force=true"
		status, _ := b.request(tickToken, http.MethodPost, "/sweep"+force)
		same(t, "forced with the tick token", status, http.StatusForbidden)
		var swept api.SweepResult
		b.await("the lease lapses", func() bool {
			swept = b.sweep(force)
			return swept.Swept == 1
		})
		says(t, swept.Warning, "overlap")
		same(t, "the command, in its grace", alive(pids[0]), true)

		proxy.Heal()
		b.await("its result comes", func() bool { return b.runs("long")[0].LateOutcome != "" })
		same(t, "the command, afterwards", alive(pids[0]), false)
		same(t, "outcome and output", [2]string{string(b.runs("long")[0].Outcome), b.output("long", 1)},
			[2]string{"lost", "so far\n"})
		a.awaitLog("killed a run")
	})
}

func TestTaskMadeAgainMidRunDoesNotOverlapItself(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks: [{name: long, command: . $WORK/hold}]`)
		a.begin("long")
		c.awaitMark("start long#1")

		b.Taskctl("rm", "long", "--yes")
		b.apply(`tasks: [{name: long, description: new, schedule: "@every 1s", command: . $WORK/hold}]`)
		b.awaitDue("long")
		same(t, "a tick during the old run", b.tick(), api.TickResult{})

		c.release()
		b.tickUntil("the new task has run", func() bool { return b.task("long").Totals.Runs >= 2 })
		same(t, "marks", c.marks()[:4], []string{"start long#1", "end long#1", "start long#2", "end long#2"})
		same(t, "description", a.task("long").Description, "new")
	})
}
