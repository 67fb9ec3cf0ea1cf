package command

import (
	"os"
	"testing"

	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/executor/request"
)

var (
	jobOf      = executortest.JobOf
	get        = executortest.Get
	serve      = executortest.Serve
	patiently  = executortest.Patiently
	want       = executortest.Want
	wantOutput = executortest.WantOutput
	await      = executortest.Await
)

func TestMain(m *testing.M) {
	RunHelperIfAsked()
	runNodeIfAsked()
	os.Setenv("TICKRUN_TOKEN", "the node's own")
	os.Setenv("INHERITED", "yes")
	os.Setenv("GORACE", "atexit_sleep_ms=0") // for the helpers
	os.Exit(m.Run())
}

// fixture also sends requests, for what holds of both kinds.
type fixture struct {
	*executortest.Runner
	commands *Kind
}

func newFixture(t testing.TB) *fixture {
	commands := New(Options{})
	f := &fixture{executortest.NewRunner(commands, request.New(request.Options{})), commands}
	t.Cleanup(f.Close)
	return f
}
