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

// MaxEntries is how many schedules an expression may join with ";".
const MaxEntries = 20

// A Schedule is a parsed expression in its zone. It never changes, so
// goroutines may share it. The times that it returns are in its zone.
type Schedule struct {
	rule    rule
	zone    *zone
	entries []entry

	calendar *Calendar // nil unless On gave it one
	onDayOff OnDayOff
}

// An entry is one of the schedules that an expression joins with ";".
type entry interface {
	// nextDay returns a day from day on, before which the entry has no time.
	nextDay(day int64) int64
	// appendDay appends the entry's times on a day of its zone.
	appendDay(list []series, day int64) []series
	describe() string
}

// A rule finds and counts slots. Its instants are Unix seconds, never
// negative, and its spans include from and exclude to.
type rule interface {
	// next returns the first slot at or after from, or never.
	next(from int64) int64
	count(from, to int64) int64
}

// never is the start of the year 10000, which RFC 3339 cannot write.
const never int64 = 253402300800

type scheduleKey struct{ expr, zone string }

var schedules memo[scheduleKey, *Schedule]

// Parse reads an expression in the named zone; "" is UTC. Recent results are
// kept, so calling it for every run is cheap. It reads all that was ever
// stored; give new definitions to Check as well.
func Parse(expr, zoneName string) (*Schedule, error) {
	if s, ok := schedules.get(scheduleKey{expr, zoneName}); ok {
		return s, nil
	}
	if len(expr) > MaxLength {
		return nil, fmt.Errorf("the schedule is %d bytes long and the limit is %d; "+
			"shorten its lists with ranges and steps, such as 0-30/5", len(expr), MaxLength)
	}
	z, err := loadZone(zoneName)
	if err != nil {
		return nil, err
	}
	// The clones keep the cache from holding on to the caller's whole file.
	key := scheduleKey{strings.Clone(expr), strings.Clone(zoneName)}
	s, err := parse(key.expr, z)
	if err != nil {
		return nil, err
	}
	schedules.put(key, s)
	return s, nil
}

func parse(expr string, z *zone) (*Schedule, error) {
	texts := strings.Split(expr, ";")
	if len(texts) > MaxEntries {
		return nil, fmt.Errorf(`";" joins %d schedules and the limit is %d; `+
			`merge some with lists, such as 0 9,17 * * *`, len(texts), MaxEntries)
	}
	s := &Schedule{zone: z, entries: make([]entry, len(texts))}
	for i, text := range texts {
		if len(texts) > 1 && strings.TrimSpace(text) == "" {
			return nil, fmt.Errorf(`schedule %d of %d is empty; remove the extra ";"`, i+1, len(texts))
		}
		e, err := parseEntry(text, z)
		if err != nil {
			return nil, inList(explainDialect(text, z, err), i, texts)
		}
		if at, ok := e.(oneOff); ok && len(texts) > 1 && z.time(at.Unix()).Year() > lastYear {
			return nil, inList(fmt.Errorf("a list has no slots after %d; write an earlier year", lastYear), i, texts)
		}
		s.entries[i] = e
	}
	// A lone entry that can count its own slots needs no walk through the days.
	if r, ok := s.entries[0].(rule); ok && len(texts) == 1 {
		s.rule = r
	} else {
		s.rule = dayWalk{s}
	}
	return s, nil
}

// inList says which of several schedules an error is about.
func inList(err error, i int, texts []string) error {
	if len(texts) == 1 {
		return err
	}
	return fmt.Errorf("schedule %d of %d, %q: %w", i+1, len(texts), strings.TrimSpace(texts[i]), err)
}

func parseEntry(expr string, z *zone) (entry, error) {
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
// so years of a per-second schedule take microseconds, or milliseconds for a
// list or with a calendar.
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

// OneOff returns the slot of a lone @at schedule. It returns false for any other
// schedule, and for one whose slot its calendar skips.
func (s *Schedule) OneOff() (time.Time, bool) {
	if _, ok := s.entries[0].(oneOff); !ok || len(s.entries) > 1 {
		return time.Time{}, false
	}
	return s.Next(time.Time{})
}

func secondAfter(t time.Time) int64 { return min(max(t.Unix()+1, 0), never) }
