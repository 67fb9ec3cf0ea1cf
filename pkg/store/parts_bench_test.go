package store

import (
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// BenchmarkSlotOf200Shards deals a slot and claims all its parts, in batches of a
// node's smallest size. The first slot also creates the parts.
func BenchmarkSlotOf200Shards(b *testing.B) {
	const shards, batch = 200, 12
	eachBenchDatabase(b, func(b *testing.B, url func() string) {
		f := open(b, url())
		f.due(reindexInShards(shards))
		var first, recording time.Duration
		for b.Loop() {
			holder, began := f.holder(), time.Now()
			f.claimAs(holder, everything, batch)
			var claims []*task.Task
			for len(claims) < shards {
				more := f.claimAs(holder, everything, batch)
				if len(more) == 0 {
					b.Fatalf("claimed %d parts, want %d", len(claims), shards)
				}
				claims = append(claims, more...)
			}
			claimed := time.Now()
			if first == 0 {
				first = claimed.Sub(began)
			}
			b.StopTimer()
			f.record(task.Succeeded, claims...)
			recording += time.Since(claimed)
			f.advance(time.Minute)
			b.StartTimer()
		}
		b.ReportMetric(first.Seconds()*1000, "ms/first-slot")
		b.ReportMetric(recording.Seconds()*1000/float64(b.N), "ms/record")
	})
}
