package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickrun/tickrun/pkg/task"
)

func (f *fixture) firstOutput(name string) task.Output {
	f.t.Helper()
	t := f.task(name)
	return view(f, func(tx *Tx) (task.Output, error) { return tx.Output(t, 1) })
}

func TestOutcomeIsSavedWhateverTheOutputHolds(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(many(200, nil)...) // together, more than a small packet
		hostile := "\x00\xff'\\ 😀 ?" + "汉"[:2]
		output := task.Output{Kept: bytes.Repeat([]byte(hostile), 2*task.OutputEdge)[:2*task.OutputEdge], Size: 1 << 33}
		var finished []Finished
		for _, claim := range f.claim() {
			result := task.Result{Outcome: task.Failed, ExitCode: new(0), Error: hostile, Output: output}
			finished = append(finished, Finished{Claim: claim, Ending: task.Ending{Result: result}})
		}
		receipt, err := f.Record(t.Context(), finished)
		f.check(err)

		name := receipt.Runs[0].Task
		if diff := cmp.Diff([]task.Run{*receipt.Runs[0]}, f.runs(RunFilter{Task: f.task(name)}, 5)); diff != "" {
			t.Error(diff)
		}
		want(t, "output kept", cmp.Equal(f.firstOutput(name), output), "true")
	})
}

func TestLiveOutputEqualsWhatWasWrittenAndOutlivesItsNode(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("chatty"))
		claim := f.claim()[0]
		random := rand.NewChaCha8([32]byte{1})
		var written []byte
		var output task.Output
		for _, size := range []int{5, 30_000, 10_000, 25_531, 1, 9_000, 200_000, 7, 31_000, 2_000} {
			more, shared := make([]byte, size), int64(len(written))
			_, _ = random.Read(more)
			written = append(written, more...)
			output = task.Output{Kept: written, Size: int64(len(written))}
			if len(written) > 2*task.OutputEdge {
				output.Kept = append(written[:task.OutputEdge:task.OutputEdge], written[len(written)-task.OutputEdge:]...)
			}
			for range 2 { // as after a commit in doubt
				f.check(f.Share(t.Context(), []Progress{{TaskID: claim.ID, Number: 1, Output: output, Shared: shared}}))
			}
			if !cmp.Equal(f.firstOutput("chatty"), output) {
				t.Fatalf("live output differs after %d bytes", len(written))
			}
		}
		f.advance(DefaultLease)
		f.sweep()
		f.prune(DefaultRetention)
		want(t, "the lost run's output", cmp.Equal(f.firstOutput("chatty"), output), "true")
		pieces := view(f, func(tx *Tx) ([]int64, error) { return column[int64](tx, "SELECT id FROM tickrun_live") })
		want(t, "pieces left", pieces, "[]")
	})
}

func TestRunsPageNewestFirstUnderEachFilter(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.define(many(3, nil)...)
		f.rounds(2, task.Succeeded)
		f.rounds(1, task.TimedOut)
		third := f.now()
		f.advance(time.Minute)
		f.claimAs(f.holder(), everything, 3)

		for expected, filter := range map[string]RunFilter{
			"[4 4 4 3 3 3 2 2 2 1 1 1]": {},
			"[4 4 4]":                   {Outcome: task.Running},
			"[3 3 3]":                   {Outcome: task.TimedOut},
			"[2 2 2 1 1 1]":             {Outcome: task.Succeeded},
			"[4 4 4 3 3 3]":             {Since: third},
			"[2 2 2]":                   {Since: third.Add(-time.Minute), Until: third},
			"[4 3 2 1]":                 {Task: f.task("task-0001")},
			"[2 1]":                     {Task: f.task("task-0001"), Outcome: task.Succeeded},
		} {
			for _, pageSize := range []int{1, 2, 50} {
				var numbers []int64
				for _, run := range f.runs(filter, pageSize) {
					numbers = append(numbers, run.Number)
				}
				want(t, "run numbers", numbers, expected)
			}
		}
		err := f.View(t.Context(), func(tx *Tx) error { _, _, err := tx.Runs(RunFilter{}, "nonsense", 1); return err })
		want(t, "a bad cursor is refused", errors.Is(err, ErrBadCursor), "true")
	})
}
