package wide

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tickrun/tickrun/bench/internal/rig"
	"github.com/tickrun/tickrun/bench/internal/stats"
)

// result is a probe's times on one database, or why it failed.
type result struct {
	probe
	database rig.Kind
	tasks    int
	times    []time.Duration
	err      error
}

// share is the median as a multiple of the limit.
func (r *result) share() float64 { return float64(stats.Median(r.times)) / float64(r.limit) }

func (r *result) row() []string {
	return []string{
		"`" + r.name + "`", string(r.database), stats.Sprintf("%d", r.tasks),
		format(stats.Median(r.times)), format(slices.Max(r.times)), fmt.Sprint(len(r.times)),
	}
}

func format(d time.Duration) string { return stats.Sprintf("%.1f ms", stats.Milliseconds(d)) }

// report prints the results, worst first, and returns the failures.
func report(w io.Writer, results []*result) error {
	var failures []error
	var limited, free []*result
	for _, r := range results {
		switch {
		case r.err != nil:
			failures = append(failures, fmt.Errorf("%s on %s with %d tasks: %w", r.name, r.database, r.tasks, r.err))
		case r.limit == none:
			free = append(free, r)
		default:
			limited = append(limited, r)
		}
	}
	slices.SortFunc(limited, func(a, b *result) int { return cmp.Compare(b.share(), a.share()) })
	slices.SortFunc(free, func(a, b *result) int { return cmp.Compare(stats.Median(b.times), stats.Median(a.times)) })

	var limitedRows, freeRows [][]string
	missed := 0
	for _, r := range limited {
		verdict := "met"
		if r.share() > 1 {
			verdict, missed = "**missed**", missed+1
		}
		limitedRows = append(limitedRows, append(r.row(), format(r.limit), fmt.Sprintf("%.2f×", r.share()), verdict))
	}
	for _, r := range free {
		freeRows = append(freeRows, r.row())
	}
	header := []string{"Probe", "Database", "Tasks", "Median", "Slowest", "Rounds"}
	fmt.Fprintf(w, "%d of %d probes missed their target, and %d more failed.\n\n", missed, len(limited), len(failures))
	stats.Table(w, slices.Concat(header, []string{"Target", "Of target", "Verdict"}), limitedRows)
	stats.Table(w, header, freeRows)
	return errors.Join(failures...)
}
