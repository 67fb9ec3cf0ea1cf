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
	eachBenchDatabase(b, func(b *testing.B, url func() string) {
		var claiming, recording time.Duration
		for b.Loop() {
			b.StopTimer()
			f := open(b, url())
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

// BenchmarkPrune deletes 80,000 of 100,000 runs, as retention by count would.
func BenchmarkPrune(b *testing.B) {
	eachBenchDatabase(b, func(b *testing.B, url func() string) {
		for b.Loop() {
			b.StopTimer()
			f := open(b, url())
			f.define(many(batchRows, nil)...)
			f.rounds(100, task.Succeeded)
			b.StartTimer()
			f.prune(Retention{For: DefaultRetention.For, Runs: 20})
		}
		b.ReportMetric(80_000*float64(b.N)/b.Elapsed().Seconds(), "runs/s")
	})
}

func eachBenchDatabase(b *testing.B, bench func(b *testing.B, url func() string)) {
	for _, database := range []struct {
		name string
		url  func(testing.TB) string
	}{{"sqlite", databases.SQLite}, {"postgres", databases.Postgres}, {"mysql", databases.MySQL}} {
		b.Run(database.name, func(b *testing.B) { bench(b, func() string { return database.url(b) }) })
	}
}
