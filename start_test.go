package tickrun_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tickrun/tickrun"
)

func TestFunctionsGetValuesAndGiveOutputs(t *testing.T) {
	t.Parallel()
	const who = "\"$(id)\" &\r\n${secret:X}"
	h := open(t, tickrun.Options{Database: filepath.Join(t.TempDir(), "tickrun.db")})
	check(t, h.Handle("extract", func(_ context.Context, run tickrun.Run) error {
		run.SetOutput("FILE", run.Params["WHO"])
		run.SetOutput("UNDECLARED", "1")
		return nil
	}))
	check(t, h.Handle("load", func(context.Context, tickrun.Run) error { return errors.New("the disk is full") }))
	handled := make(chan tickrun.Run, 1)
	check(t, h.Handle("page", func(_ context.Context, run tickrun.Run) error {
		handled <- run
		return nil
	}))
	check(t, h.Apply(t.Context(),
		tickrun.Task{Name: "extract", Func: "extract", Params: []tickrun.Param{{Name: "WHO"}}, Outputs: []string{"FILE"}},
		tickrun.Task{Name: "load", Func: "load", After: []string{"extract"}},
		tickrun.Task{Name: "page", Func: "page", AfterFailure: []string{"load"}, Outputs: []string{"TICKET"}},
	))

	_, err := h.Start(t.Context(), "extract", nil)
	says(t, fmt.Sprint(err), "WHO is required")
	number, err := h.Start(t.Context(), "extract", map[string]string{"WHO": who})
	check(t, err)
	h.await("GET /v1/tasks/page/runs/1", "output TICKET is missing")
	run := <-handled
	if number != 1 || len(run.Inputs) != 1 || run.Inputs["FILE"] != who {
		t.Errorf("run %d passed on %q", number, run.Inputs)
	}
	want := tickrun.ParentRun{Task: "load", Number: 1, Outcome: "failed", Error: "the disk is full"}
	if len(run.Parents) != 1 || run.Parents[0] != want {
		t.Errorf("the handler was told of %#v", run.Parents)
	}
}
