package command

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/task"
)

const hostile = "\"'; $(echo ran) `echo ran` & \r\n${secret:KEY} ${slot}"

func TestCommandGetsItsValuesAsText(t *testing.T) {
	t.Parallel()
	job := jobOf(task.Spec{
		Command: `printf '%s|' "$WHO" "$BOTH" "$DAY" "$TICKRUN_PARENTS" "${TICKRUN_OUTPUT-none}" ` +
			`"$TICKRUN_FAILED_TASK" "$TICKRUN_FAILED_RUN" "$TICKRUN_FAILED_OUTCOME" "$TICKRUN_FAILED_ERROR"`,
		Params: []task.Param{{Name: "WHO"}}, Timezone: "Pacific/Honolulu",
		Env: map[string]string{"BOTH": "${param:WHO}${output:FILE}", "DAY": "${slot-1d:%F}"},
	})
	start := job.Start()
	start.Values, start.Inputs = map[string]string{"WHO": hostile}, map[string]string{"FILE": hostile}
	start.Parents = []task.ParentRun{{Task: "a b", Number: 1}, {Task: "c", Number: 2, Outcome: task.Lost, Error: hostile}}
	wantOutput(t, newFixture(t).RunJob(t.Context(), executortest.Permit(), job),
		strings.Join([]string{hostile, hostile + hostile, "2027-02-27", "a b#1\nc#2", "none|c|2|lost", hostile, ""}, "|"))
}

func TestRunWhoseValuesNoLongerFitDoesNotStart(t *testing.T) {
	t.Parallel()
	job := jobOf(task.Spec{Command: "echo ran"})
	job.Start().Values = map[string]string{"WHO": "42"}
	got := newFixture(t).RunJob(t.Context(), executortest.Permit(), job)
	want(t, got, task.Failed, `changed while this run waited, so it did not start: there is no parameter "WHO"`)
	if got.Output.Size > 0 {
		t.Errorf("it wrote %q", got.Output.Kept)
	}
}

func TestOutputsComeFromTheFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	got := f.Run(task.Spec{
		Command: `printf '\357\273\277A=1\r\nB=old\nnoise\nOTHER=1\nB= a=b $(x) "\nC=\nD=%s' "$KEY" >>"$TICKRUN_OUTPUT"
			printf %s "$TICKRUN_OUTPUT"`,
		Outputs: []string{"A", "B", "C", "D"}, Env: map[string]string{"KEY": "${secret:KEY}"},
	})
	want(t, got, task.Succeeded, "")
	if !maps.Equal(got.Outputs, map[string]string{"A": "1", "B": ` a=b $(x) "`, "C": "", "D": "***"}) {
		t.Errorf("got %q", got.Outputs)
	}
	if _, err := os.Stat(filepath.Dir(string(got.Output.Kept))); !os.IsNotExist(err) {
		t.Errorf("the file's folder is left: %v", err)
	}

	for command, reason := range map[string]string{
		`echo B=1 >$f`:                           "output A is missing",
		`echo A=1 >$f; exit 3`:                   "exit status 3",
		`printf 'A=\0' >$f`:                      "output A holds a NUL",
		`printf 'A=\377' >$f`:                    "output A is not valid UTF-8",
		`printf A=%04097d 1 >$f`:                 "the limit is 4096",
		`dd of=$f bs=1 count=0 seek=10000000000`: "larger than 1 MiB",
		`rm $f`:                                  "no such file",
		`rm $f; mkfifo $f`:                       "something else in the file's place",
		`echo A=1 >$f.other; ln -sf $f.other $f`: "something else in the file's place",
		`echo A=1 >$f.new; mv $f.new $f`:         "",
	} {
		got := f.Run(task.Spec{Command: "f=$TICKRUN_OUTPUT; " + command, Outputs: []string{"A"}})
		if !strings.Contains(got.Error, reason) || (got.Outcome == task.Succeeded) != (reason == "") {
			t.Errorf("%s: got %s, %q; want %q", command, got.Outcome, got.Error, reason)
		}
	}
}

func TestAnotherUserWritesOutputsButCannotReplaceTheirFile(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("it takes root to switch users")
	}
	got := newFixture(t).Run(task.Spec{
		Command: `! rm -f "$TICKRUN_OUTPUT" && echo "WHO=$(id -un)" >>"$TICKRUN_OUTPUT"`,
		User:    "nobody", Outputs: []string{"WHO"},
	})
	want(t, got, task.Succeeded, "")
	if got.Outputs["WHO"] != "nobody" {
		t.Errorf("got %q", got.Outputs)
	}
}
