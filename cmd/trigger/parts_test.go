package main_test

import (
	"slices"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestEveryNodeRunsOnEachMatchingNodeAndItsChildWaitsForAll(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair("--labels", "role=web")
		other := c.start("other")
		a.apply(`tasks:
- {name: clean, every_node: true, runs_on: {role: web}, command: . $WORK/mark}
- {name: report, after: [clean], command: . $WORK/mark}`)
		first := a.run("clean")
		same(t, "the part that answered", [2]string{first.Part, first.Node}, [2]string{"a", "a"})
		same(t, "a tick on a node without the label", other.tick().Claimed, 0)
		says(t, a.Taskctl("show", "clean"), "b: due")

		same(t, "a tick on the second node", b.tick().Succeeded, 2)
		same(t, "the second part", b.runs("clean")[1].Part, "b")
		same(t, "the child", outcomes(b.runs("report")), []task.Outcome{task.Succeeded})
	})
}

func TestRunOfShardsWaitsForAllAndNamesThoseThatFailed(t *testing.T) {
	c := onSQLite(t)
	a := c.start("a")
	a.apply(`tasks:
- name: reindex
  shards: 3
  command: echo "$TICKRUN_SHARD of $TICKRUN_SHARDS" >> $WORK/marks; [ $TICKRUN_SHARD != 1 ]`)
	said := exits(t, 1, a.Command("run", "reindex"))
	says(t, said, "1 of 3 parts did not succeed")
	says(t, said, "part 1: reindex#")
	same(t, "marks", slices.Sorted(slices.Values(c.marks())), []string{"0 of 3", "1 of 3", "2 of 3"})
	same(t, "failures in a row", a.task("reindex").ConsecutiveFailures, 1)
}

func TestOverlapAllowRunsSlotsSideBySideUpToItsLimit(t *testing.T) {
	c := onSQLite(t)
	a := c.start("a", "--self-tick")
	a.apply(`tasks: [{name: laravel, schedule: "@every 1s", overlap: allow, max_parallel: 3, command: . $WORK/hold}]`)
	a.await("a slot is skipped", func() bool { return a.task("laravel").Totals.Skipped > 0 })
	c.awaitMark("start laravel#3")
	same(t, "runs in progress", a.task("laravel").RunsInProgress, 3)
	a.Taskctl("pause", "laravel")
	a.Taskctl("cancel", "laravel")
	a.await("all have ended", func() bool { return a.task("laravel").RunsInProgress == 0 })
	same(t, "most at once", c.mostAtOnce(), 3)
}
