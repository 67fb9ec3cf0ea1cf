package burst

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/tickrun/tickrun/bench/internal/stats"
)

// unit is a figure's format.
type unit string

const (
	perSecond    unit = "%.0f/s"
	milliseconds unit = "%.1f ms"
	microseconds unit = "%.0f µs"
	mebibytes    unit = "%.0f MiB"
	multiple     unit = "%.2f×"
)

// format leaves what does not apply blank.
func (u unit) format(figure float64) string {
	if figure == 0 {
		return ""
	}
	return stats.Sprintf(string(u), figure)
}

type results map[key][]sample

func (r results) series(k key, figure func(sample) float64) (figures []float64) {
	for _, s := range r[k] {
		figures = append(figures, figure(s))
	}
	return figures
}

func (r results) median(k key, figure func(sample) float64) float64 {
	return stats.Median(r.series(k, figure))
}

func value(s sample) float64  { return s.value }
func p50(s sample) float64    { return s.p50 }
func p99(s sample) float64    { return s.p99 }
func cpu(s sample) float64    { return s.cpu }
func memory(s sample) float64 { return s.memory }

const method = `%d cores, %s, %s in all.
Rates are runs a second from the due instant until all are committed; lateness is until the sink has the request.
CPU is the node's and the database server's. Every run counted arrived once and was recorded once.
The bare loop starts the same commands %d at a time, and keeps nothing.
`

func (b *bench) report(w io.Writer, trials []trial, took time.Duration) {
	r := b.measured
	trials = slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return r[t.key] == nil })
	var figures, verdicts [][]string
	for _, t := range trials {
		k, u, values := t.key, t.scenario.unit, r.series(t.key, value)
		figures = append(figures, []string{
			t.scenario.title, string(k.database), k.system, u.format(stats.Median(values)),
			u.format(slices.Min(values)) + " to " + u.format(slices.Max(values)), fmt.Sprint(len(values)),
			milliseconds.format(r.median(k, p50)), milliseconds.format(r.median(k, p99)),
			mebibytes.format(r.median(k, memory)), microseconds.format(r.median(k, cpu)),
		})
	}
	for _, goal := range targets {
		for _, t := range trials {
			if row := r.judge(&goal, t); row != nil {
				verdicts = append(verdicts, row)
			}
		}
	}
	stats.Table(w, []string{
		"Work", "Database", "System", "Median", "Range", "Rounds", "Lateness p50", "p99", "Peak memory", "CPU a run",
	}, figures)
	stats.Table(w, []string{"Target", "Database", "System", "Measured", "Must", "Aim", "Verdict"}, verdicts)

	fmt.Fprintf(w, method, runtime.NumCPU(), runtime.Version(), took.Round(time.Second), loopWidth)
	if b.shrink > 1 || b.env != nil {
		fmt.Fprintf(w, "\n**Not the real benchmark:** 1/%d of the tasks, with the settings %q.\n", b.shrink, b.env)
	}
}

// judge gives a trial's row for a target, or nil if that does not apply or
// what it compares with was not measured.
func (r results) judge(goal *target, t trial) []string {
	k := t.key
	if k.scenario != goal.scenario || k.system == t.scenario.rival || goal.database != "" && goal.database != k.database {
		return nil
	}
	title, u, of := t.scenario.title, t.scenario.unit, value
	if goal.memory {
		title, u, of = title+", peak memory", mebibytes, memory
	}
	figure, moreIsBetter := r.median(k, of), u == perSecond
	if reference, relative := goal.reference(k); relative {
		if r[reference] == nil {
			return nil
		}
		title += ", against " + goal.rival + titleOf(goal.baseline)
		u, figure = multiple, figure/r.median(reference, of)
	}
	return []string{
		title, string(k.database), k.system,
		u.format(figure), u.format(goal.must), u.format(goal.aim), goal.verdict(figure, moreIsBetter),
	}
}

func titleOf(name string) string {
	for _, s := range scenarios {
		if s.name == name {
			return s.title
		}
	}
	return ""
}
