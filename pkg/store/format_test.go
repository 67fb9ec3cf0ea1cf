package store

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// What users have stored must open, whole, in every later build.
func TestDatabaseOfVersion1OpensWhole(t *testing.T) {
	dump, err := os.ReadFile("testdata/version1.sql")
	if err != nil {
		t.Fatal(err)
	}
	path := databases.SQLite(t)
	raw, err := sql.Open("sqlite", path)
	if err == nil {
		_, err = raw.Exec(string(dump))
		raw.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	f := open(t, path)

	for _, name := range []string{"备份", "retrying", "failing", "child", "paused", "running"} {
		loaded := f.task(name)
		for _, text := range []string{encode(&loaded.Spec), encode(&loaded.State)} {
			if !strings.Contains(string(dump), "'"+text+"'") {
				t.Errorf("task %s now reads as %s", name, text)
			}
		}
	}
	want(t, "due, with jitter", f.task("备份").DueAt(), "1798914756201")
	want(t, "tombstone", f.task("deleted").Deleted, "true")
	want(t, "output", string(f.firstOutput("备份").Kept), "done\n")
	run := f.runs(RunFilter{Task: f.task("failing")}, 9)[0]
	want(t, "run", fmt.Sprintln(run.Outcome, run.Cause, run.Node, *run.ExitCode, run.Error, run.Slot), "failed manual a 4 exit status 4 2027-01-02 09:27:18 +0000 UTC\n")
	want(t, "totals", view(f, (*Tx).Totals).Outcomes, "map[failed:2 succeeded:2]")
	want(t, "token", view(f, (*Tx).Tokens)[0].Role, "read")
	want(t, "notification", f.take().Events[0].Task, "failing")

	want(t, "swept", f.sweep()[0].Task, "running")
	want(t, "its output", string(f.firstOutput("running").Kept), "so far\n")
	reach := everything
	reach.Placements = (&task.Node{Labels: map[string]string{"region": "eu"}}).Placements()
	want(t, "claimed", names(f.claimAs(f.holder(), reach, 9)), "[child retrying 备份]")
}
