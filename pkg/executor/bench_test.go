package executor

import (
	"io"
	"net/http"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

// burst calls run b.N times, 64 at once.
func burst(b *testing.B, run func() bool) {
	b.ReportAllocs()
	var started atomic.Int64
	var workers sync.WaitGroup
	for range 64 {
		workers.Go(func() {
			for started.Add(1) <= int64(b.N) {
				if !run() {
					b.Error("a run failed")
				}
			}
		})
	}
	workers.Wait()
}

func benchmarkExecutor(spec task.Spec) func(*testing.B) {
	return func(b *testing.B) {
		f, job := newFixture(b), jobOf(spec)
		job.Output = nil
		burst(b, func() bool { return f.Run(b.Context(), f.permit(), job).Outcome == task.Succeeded })
	}
}

// The figures include the sink's work.
func BenchmarkRequest(b *testing.B) {
	url := serve(b, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	b.Run("executor", benchmarkExecutor(get(url)))
	b.Run("bare", func(b *testing.B) {
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
		defer client.CloseIdleConnections()
		burst(b, func() bool {
			resp, err := client.Get(url)
			if err != nil {
				return false
			}
			defer resp.Body.Close()
			_, err = io.Copy(io.Discard, resp.Body)
			return err == nil
		})
	})
}

func BenchmarkCommand(b *testing.B) {
	program := testkit.Need(b, "true")
	b.Run("executor", benchmarkExecutor(task.Spec{Command: program}))
	b.Run("bare", func(b *testing.B) {
		burst(b, func() bool { return exec.Command(defaultShell, "-c", program).Run() == nil })
	})
}
