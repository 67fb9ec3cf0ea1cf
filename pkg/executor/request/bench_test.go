package request

import (
	"io"
	"net/http"
	"testing"

	"github.com/tickrun/tickrun/pkg/executor/executortest"
)

// The figures include the sink's work.
func BenchmarkRequest(b *testing.B) {
	url := serve(b, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	b.Run("executor", newFixture(b).Benchmark(get(url)))
	b.Run("bare", func(b *testing.B) {
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
		defer client.CloseIdleConnections()
		executortest.Burst(b, func() bool {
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
