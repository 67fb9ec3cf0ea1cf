package wide

import (
	"fmt"
	"slices"
	"time"

	"github.com/tickrun/tickrun/bench/internal/rig"
)

// limit is the longest that a probe's median may be.
type limit = time.Duration

const (
	none        limit = 0
	quick       limit = 50 * time.Millisecond // a page of runs, or an action on one task
	pageLimit   limit = 100 * time.Millisecond
	listLimit   limit = 250 * time.Millisecond // a page of tasks that are filtered, searched or sorted
	scrapeLimit limit = 300 * time.Millisecond
	applyLimit  limit = 2 * time.Second // for 10,000 tasks
)

// probe is one thing to time. One without a name only prepares for the next.
type probe struct {
	name  string
	limit limit
	do    func() error
}

func (p probe) noting(note string) probe {
	p.name += " (" + note + ")"
	return p
}

func (p probe) untimed() probe { return probe{do: p.do} }

// cycle is probes that depend on each other, in an order that can be repeated.
type cycle []probe

// alone gives each probe a cycle of its own.
func alone(probes ...probe) (cycles []cycle) {
	for _, p := range probes {
		cycles = append(cycles, cycle{p})
	}
	return cycles
}

func (b *bench) wants(p probe) bool { return p.name != "" && b.pattern.MatchString(p.name) }

// enough is the time spent on a cycle after which it gets no further round.
const enough = 5 * time.Second

// repeat times a cycle, round after round, and returns the results that are
// wanted. A failure ends the cycle.
func (s *session) repeat(c cycle, kind rig.Kind) []*result {
	results := make([]*result, len(c))
	for i, p := range c {
		results[i] = &result{probe: p, database: kind, tasks: s.tasks}
	}
	var spent time.Duration
	for round := 0; round < s.rounds && spent < enough && s.ctx.Err() == nil; round++ {
		for _, r := range results {
			start := time.Now()
			if r.err = r.do(); r.err != nil {
				if r.name == "" {
					r.name = fmt.Sprintf("a step around %s", c[slices.IndexFunc(c, s.wants)].name)
				}
				return []*result{r}
			}
			took := time.Since(start)
			if r.name != "" {
				r.times = append(r.times, took)
				spent += took
			}
		}
	}
	return slices.DeleteFunc(results, func(r *result) bool { return r.times == nil || !s.wants(r.probe) })
}
