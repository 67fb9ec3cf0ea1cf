package store

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// totalShards lets this many transactions add to the totals without waiting.
const totalShards = 16

// keptHours is a day, and room for the hours of a clock that was wrong.
const keptHours = 30

// The upper bounds of the histograms' buckets, in seconds. Counts are stored by
// position, so changing them takes a migration.
var (
	ExectimeBounds = []float64{.01, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800}
	LatenessBounds = []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600}
)

// Totals counts everything since the database was made. Pruning leaves it alone.
type Totals struct {
	Project  task.Project           `json:"project,omitempty"`
	Outcomes map[task.Outcome]int64 `json:"outcomes,omitempty"`
	Skipped  int64                  `json:"skipped,omitempty"`
	Missed   int64                  `json:"missed,omitempty"`
	Exectime Histogram              `json:"exectime"`
	Lateness Histogram              `json:"lateness"`
	// Hours covers about the last day, by the start of the hour in which runs finished.
	Hours map[task.Time]Hour `json:"hours,omitempty"`
	// LatestSave is the highest time with which any task was saved. It lies ahead
	// of a clock that has been set back.
	LatestSave task.Time `json:"latest_save,omitempty"`
}

// Hour counts the runs of one hour.
type Hour struct {
	Runs     int64 `json:"runs"`
	Failures int64 `json:"failures,omitempty"`
}

// Histogram has a count for each bound, and a last one for what exceeds them all.
type Histogram struct {
	Counts [18]uint64 `json:"counts"`
	Sum    float64    `json:"sum"`
}

func (h *Histogram) observe(bounds []float64, seconds float64) {
	h.Counts[sort.SearchFloat64s(bounds, seconds)]++
	h.Sum += seconds
}

func (h *Histogram) add(other *Histogram) {
	for i, count := range other.Counts {
		h.Counts[i] += count
	}
	h.Sum += other.Sum
}

func (t *Totals) ready() {
	if t.Outcomes == nil {
		t.Outcomes = map[task.Outcome]int64{}
	}
	if t.Hours == nil {
		t.Hours = map[task.Time]Hour{}
	}
}

func (t *Totals) count(effects *task.Effects) {
	t.Skipped += effects.Skipped
	t.Missed += effects.Missed
	if effects.Recorded == nil {
		return
	}
	run := &effects.Recorded.Run
	t.ready()
	t.Outcomes[run.Outcome]++
	t.addHour(task.At(run.FinishedAt.Truncate(time.Hour)), Hour{Runs: 1, Failures: flag(run.Outcome.IsFailure())})
	t.Lateness.observe(LatenessBounds, effects.Recorded.Lateness.Seconds())
	if run.Outcome != task.Lost {
		t.Exectime.observe(ExectimeBounds, run.Exectime)
	}
}

// stamp notes that a task is saved. A claim that misses no slot is left out, so
// that it writes no totals: the run's record brings its times.
func (t *Totals) stamp(now task.Time, saved *task.Task) {
	if f := saved.State.Current; f == nil || f.StartedAt != now || saved.Effects.Missed > 0 {
		t.LatestSave = max(t.LatestSave, now, saved.Latest())
	}
}

// trimHours keeps the hours nearest to now. Going by age would lose the whole
// day to a clock that is far ahead for a moment.
func (t *Totals) trimHours(now task.Time) {
	if len(t.Hours) <= keptHours {
		return
	}
	starts := slices.SortedFunc(maps.Keys(t.Hours), func(a, b task.Time) int {
		return cmp.Or(cmp.Compare(now.Sub(a).Abs(), now.Sub(b).Abs()), cmp.Compare(b, a))
	})
	for _, start := range starts[keptHours:] {
		delete(t.Hours, start)
	}
}

func (t *Totals) addHour(start task.Time, more Hour) {
	hour := t.Hours[start]
	t.Hours[start] = Hour{hour.Runs + more.Runs, hour.Failures + more.Failures}
}

func (t *Totals) add(now task.Time, other *Totals) {
	t.ready()
	for outcome, count := range other.Outcomes {
		t.Outcomes[outcome] += count
	}
	for start, hour := range other.Hours {
		t.addHour(start, hour)
	}
	t.trimHours(now)
	t.LatestSave = max(t.LatestSave, other.LatestSave)
	t.Skipped += other.Skipped
	t.Missed += other.Missed
	t.Exectime.add(&other.Exectime)
	t.Lateness.add(&other.Lateness)
}

func (tx *Tx) createTotals() error {
	rows := make([][]any, totalShards)
	for shard := range rows {
		rows[shard] = []any{int64(shard), "{}"}
	}
	if err := tx.exec("DELETE FROM tickrun_totals"); err != nil {
		return err
	}
	return tx.insert("tickrun_totals", []string{"shard", "totals"}, rows)
}

// addToShard adds counts to any shard of their project that is not locked.
func (tx *Tx) addToShard(counts *Totals) error {
	if counts.Outcomes == nil && counts.Skipped == 0 && counts.Missed == 0 && counts.LatestSave == 0 {
		return nil
	}
	var shard int64
	var text []byte
	var totals *Totals
	query := "SELECT shard, totals" + inShards + " LIMIT 1" + tx.traits.skipLocked
	err := tx.rowsBehind(query, shardRange(counts.Project), []any{&shard, &text}, func() error {
		return decode(text, &totals)
	})
	if err != nil || totals == nil {
		return cmp.Or(err, errContended)
	}
	totals.add(tx.Now, counts)
	return tx.writeShard(shard, totals)
}

func (tx *Tx) writeShard(shard int64, totals *Totals) error {
	return tx.execAhead("UPDATE tickrun_totals SET totals = ? WHERE shard = ?", encode(totals), shard)
}
