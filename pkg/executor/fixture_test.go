package executor

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/task"
)

const planted = `s3cr3t +/"value`

var slot = time.Date(2027, 3, 1, 10, 0, 0, 0, time.FixedZone("Berlin", 3600))

func TestMain(m *testing.M) {
	RunHelperIfAsked()
	runNodeIfAsked()
	// Before any test can ask for a token, and for good: tests reach only loopback.
	os.Setenv("GCE_METADATA_HOST", startMetadataMock())
	os.Setenv("TICKRUN_TOKEN", "the node's own")
	os.Setenv("INHERITED", "yes")
	os.Setenv("GORACE", "atexit_sleep_ms=0") // for the helpers
	os.Exit(m.Run())
}

type fixture struct{ *Executor }

func newFixture(t testing.TB) *fixture {
	e := New(Options{UserAgent: "tickrun-test", Secrets: secret.NewSource([]string{"TICKRUN_SECRET_KEY=" + planted}, "")})
	t.Cleanup(e.Close)
	return &fixture{e}
}

func (f *fixture) permit() *Permit { return f.NewPermit(time.Now().Add(time.Hour)) }

func jobOf(spec task.Spec) Job {
	spec.Name = "备份 a+b"
	return Job{Spec: &spec, Number: 42, Attempt: 1, Slot: slot, Timeout: 10 * time.Minute, Output: new(Capture)}
}

func (f *fixture) run(spec task.Spec) task.Result {
	return f.Run(context.Background(), f.permit(), jobOf(spec))
}

func (f *fixture) start(ctx context.Context, p *Permit, job Job) <-chan task.Result {
	done := make(chan task.Result, 1)
	go func() { done <- f.Run(ctx, p, job) }()
	return done
}

// await fails the test, where a bare receive would hang it.
func await(t *testing.T, done <-chan task.Result) task.Result {
	t.Helper()
	select {
	case got := <-done:
		return got
	case <-time.After(45 * time.Second):
		t.Fatal("the run does not end")
		return task.Result{}
	}
}

func (f *fixture) runWithin(t *testing.T, timeout time.Duration, spec task.Spec) task.Result {
	t.Helper()
	job := jobOf(spec)
	job.Timeout = timeout
	return await(t, f.start(t.Context(), f.permit(), job))
}

func want(t testing.TB, got task.Result, outcome task.Outcome, inError string) {
	t.Helper()
	if got.Outcome != outcome || !strings.Contains(got.Error, inError) || (got.Error == "") != (outcome == task.Succeeded) {
		t.Fatalf("got %s, %q, output %.200q; want %s, %q", got.Outcome, got.Error, got.Output.Kept, outcome, inError)
	}
}

func wantOutput(t testing.TB, got task.Result, output string) {
	t.Helper()
	want(t, got, task.Succeeded, "")
	if string(got.Output.Kept) != output {
		t.Fatalf("got output %q, want %q", got.Output.Kept, output)
	}
}
