package store

import (
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// BenchmarkBurst is the store's part of a burst of 10,000 runs on a new database.
func BenchmarkBurst(b *testing.B) {
	const tasks = 10_000
	for _, database := range []struct {
		name string
		url  func(testing.TB) string
	}{{"sqlite", databases.SQLite}, {"postgres", databases.Postgres}, {"mysql", databases.MySQL}} {
		b.Run(database.name, func(b *testing.B) {
			var claiming, recording time.Duration
			for b.Loop() {
				b.StopTimer()
				f := open(b, database.url(b))
				f.due(many(tasks, nil)...)
				holder := f.holder()
				b.StartTimer()
				for range tasks / batchRows {
					began := time.Now()
					claims := f.claimAs(holder, everything, batchRows)
					claimed := time.Now()
					f.record(task.Succeeded, claims...)
					claiming, recording = claiming+claimed.Sub(began), recording+time.Since(claimed)
				}
			}
			b.ReportMetric(float64(claiming.Nanoseconds())/float64(b.N*tasks), "ns/claim")
			b.ReportMetric(float64(recording.Nanoseconds())/float64(b.N*tasks), "ns/record")
		})
	}
}
