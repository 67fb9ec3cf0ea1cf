package executor

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestCaptureKeepsBothEnds(t *testing.T) {
	t.Parallel()
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for range 50 {
		var c Capture
		var all []byte
		for range 12 {
			chunk := make([]byte, []int{0, 1, task.OutputEdge, random.IntN(9000),
				random.IntN(3 * task.OutputEdge)}[random.IntN(5)])
			_, _ = source.Read(chunk)
			_, _ = c.Write(chunk)
			all = append(all, chunk...)
			kept := all
			if len(all) > 2*task.OutputEdge {
				kept = slices.Concat(all[:task.OutputEdge], all[len(all)-task.OutputEdge:])
			}
			if got := c.Snapshot(); !slices.Equal(got.Kept, kept) || got.Size != int64(len(all)) {
				t.Fatalf("wrong after %d bytes", len(all))
			}
		}
	}
}
