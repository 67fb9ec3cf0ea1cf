// Package stats sums measurements up and prints them.
package stats

import (
	"math"
	"slices"
)

// Median is the middle value, or halfway between the middle two. It needs at least one.
func Median[T ~int64 | ~float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Percentile is the least value that p percent of them do not exceed, for p above 0.
func Percentile[T ~int64 | ~float64](values []T, p float64) T {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[int(math.Ceil(p*float64(len(sorted))/100))-1]
}
