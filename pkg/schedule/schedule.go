// Package schedule turns an expression and a time zone into slots: the whole
// seconds at which a task is due.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// MaxLength is the longest expression, in bytes. Listing every second, minute,
// hour and day one by one takes about half of it.
const MaxLength = 1000

// A Schedule is a parsed expression in its zone. It never changes, so
// goroutines may share it. The times that it returns are in its zone.
type Schedule struct {
	rule rule
	zone *zone
}

// A rule is one form of expression. Its instants are Unix seconds, never
// negative, and its spans include from and exclude to.
type rule interface {
	// next returns the first slot at or after from, or never.
	next(from int64) int64
	count(from, to int64) int64
	describe() string
}

// never is the start of the year 10000, which RFC 3339 cannot write.
const never int64 = 253402300800

type scheduleKey struct{ expr, zone string }

var schedules memo[scheduleKey, *Schedule]

// Parse reads an expression in the named zone; "" is UTC. Recent results are
// kept, so calling it for every run is cheap.
func Parse(expr, zoneName string) (*Schedule, error) {
	if s, ok := schedules.get(scheduleKey{expr, zoneName}); ok {
		return s, nil
	}
	if len(expr) > MaxLength {
		return nil, fmt.Errorf("the schedule is %d bytes long and the limit is %d; shorten its lists with ranges and steps, such as 0-30/5", len(expr), MaxLength)
	}
	z, err := loadZone(zoneName)
	if err != nil {
		return nil, err
	}
	// The clones keep the cache from holding on to the caller's whole file.
	key := scheduleKey{strings.Clone(expr), strings.Clone(zoneName)}
	r, err := parseRule(key.expr, z)
	if err != nil {
		return nil, err
	}
	s := &Schedule{rule: r, zone: z}
	schedules.put(key, s)
	return s, nil
}

func parseRule(expr string, z *zone) (rule, error) {
	words := strings.Fields(expr)
	switch {
	case len(words) == 0:
		return nil, errors.New(`the schedule is empty; write one such as "30 2 * * *" or "@every 90s"`)
	case strings.HasPrefix(words[0], "@"):
		return parseMacro(words[0], words[1:], z)
	case strings.HasPrefix(words[0], "TZ="), strings.HasPrefix(words[0], "CRON_TZ="):
		return nil, fmt.Errorf("a schedule holds no zone; remove %q and set timezone", words[0])
	}
	return parseCron(expr, z)
}

// Next returns the first slot strictly after the given time, or false if none
// is left.
func (s *Schedule) Next(after time.Time) (time.Time, bool) {
	slot := s.rule.next(secondAfter(after))
	if slot >= never {
		return time.Time{}, false
	}
	return s.zone.time(slot), true
}

// Count returns the number of slots in (after, until]. It does not visit them,
// so years of a per-second schedule take microseconds.
func (s *Schedule) Count(after, until time.Time) int64 {
	from, to := secondAfter(after), secondAfter(until)
	if from >= to {
		return 0
	}
	return s.rule.count(from, to)
}

// Last returns the latest slot in (after, until], or false if there is none.
func (s *Schedule) Last(after, until time.Time) (time.Time, bool) {
	latest, to := s.rule.next(secondAfter(after)), secondAfter(until)
	if latest >= to {
		return time.Time{}, false
	}
	// Bisect. The first probe settles the usual case, that of a single slot.
	for probe := latest + 1; latest+1 < to; probe = (latest + to + 1) / 2 {
		if slot := s.rule.next(probe); slot < to {
			latest = slot
		} else {
			to = probe
		}
	}
	return s.zone.time(latest), true
}

// Describe says the schedule in English, without its zone: "At 02:30 every day".
func (s *Schedule) Describe() string { return s.rule.describe() }

// OneOff returns the instant of an @at schedule, or false for any other.
func (s *Schedule) OneOff() (time.Time, bool) {
	at, ok := s.rule.(oneOff)
	if !ok {
		return time.Time{}, false
	}
	return s.zone.time(at.Unix()), true
}

func secondAfter(t time.Time) int64 { return min(max(t.Unix()+1, 0), never) }
