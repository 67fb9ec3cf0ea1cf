package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// promise is something that the suite can find broken.
type promise string

const (
	once            promise = "once"
	noOverlap       promise = "no overlap"
	nothingVanishes promise = "nothing vanishes"
	nothingSticks   promise = "nothing sticks"
	honestHealth    promise = "health tells the truth"
	grace           promise = "runs outlive an outage"
	harmlessUpgrade promise = "an upgrade does no harm"
	groupLimits     promise = "group limits"
	retryRules      promise = "retry rules"
	chainRules      promise = "chain rules"
	placement       promise = "placement"
	trueMetrics     promise = "metrics agree with history"
)

type findings struct {
	mu     sync.Mutex
	broken map[promise][]string
}

func (f *findings) add(p promise, format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.broken == nil {
		f.broken = map[promise][]string{}
	}
	f.broken[p] = append(f.broken[p], fmt.Sprintf(format, args...))
}

func (f *findings) any() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.broken) > 0
}

// String gives the first few cases of each broken promise.
func (f *findings) String() string {
	var text strings.Builder
	for _, p := range slices.Sorted(maps.Keys(f.broken)) {
		cases := f.broken[p]
		fmt.Fprintf(&text, "\nbroken %d times: %s\n    %s", len(cases), p, strings.Join(cases[:min(len(cases), 5)], "\n    "))
	}
	return text.String()
}
