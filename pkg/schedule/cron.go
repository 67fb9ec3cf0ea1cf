package schedule

import (
	"errors"
	"fmt"
	"strings"
)

// A cron maps a pattern's wall-clock readings to real time, one period of
// constant offset at a time.
type cron struct {
	pattern
	zone *zone
	expr string
	// fixed is set unless the minute or the hour starts with *. As in Debian's
	// cron, a fixed time that the clocks skip runs right after the gap, and one
	// that they repeat runs only the first time.
	fixed bool
}

// ErrNeverFires marks a well-formed expression that names no slot, such as 30 February.
var ErrNeverFires = errors.New("the schedule never fires")

// maxJump is more than any two offsets of a zone differ by.
const maxJump = 2 * secondsPerDay

// steadyYears is the start of 2100, from when a zone has only its standing rules.
const steadyYears = 4102444800

func parseCron(expr string, z *zone) (*cron, error) {
	e, err := parseExpression(expr)
	if err != nil {
		return nil, err
	}
	c := &cron{pattern: e.pattern(), zone: z, expr: expr, fixed: !e[minute].starred && !e[hour].starred}
	if c.pattern.next(0) == never {
		return nil, fmt.Errorf("%w: no date has that day, month and year; "+
			"change the day of month or the month, or write L for a month's last day", ErrNeverFires)
	}
	if e[year].starred && c.next(steadyYears) == never && c.pattern.next(steadyYears) != never {
		return nil, fmt.Errorf("%w: the clocks of %s skip that hour on that day; change the hour",
			ErrNeverFires, z.location)
	}
	return c, nil
}

// An expression is the seven fields of a cron schedule.
type expression [len(fields)]column

func parseExpression(expr string) (e expression, err error) {
	words := strings.Fields(expr)
	texts := [len(fields)]string{second: "0", year: "*"}
	switch n := len(words); {
	case n == 5:
		copy(texts[minute:], words)
	case n == 6 && looksLikeYear(words[5]):
		return e, fmt.Errorf("six fields start with the second, so %q is read as a day of week; "+
			"for a year write seven: %q", words[5], "0 "+strings.Join(words, " "))
	case n > 5 && looksLikeCommand(words[5]):
		return e, fmt.Errorf("%q after the fifth field looks like a command; keep only %q in the schedule",
			words[5], strings.Join(words[:5], " "))
	case n == 6 || n == 7:
		copy(texts[:], words)
	default:
		return e, fmt.Errorf(`a schedule has 5 fields (minute, hour, day of month, month, day of week), `+
			`6 with the second first or 7 with the year last, and this has %d; `+
			`write one such as "30 2 * * *" or "@every 90s"`, n)
	}
	for f, text := range texts {
		e[f], err = field(f).parse(text)
		if err != nil {
			return e, err
		}
	}
	return e, nil
}

func looksLikeYear(word string) bool {
	n, ok := number(word[:min(4, len(word))])
	return ok && n >= firstYear
}

func looksLikeCommand(word string) bool {
	return strings.ContainsAny(word[:1], "/~$.") && strings.Trim(word, "/0123456789") != ""
}

// eitherDay reports whether a date need match only one of the two day fields,
// which in cron is so when neither starts with *.
func (e *expression) eitherDay() bool { return !e[monthDay].starred && !e[weekday].starred }

func (e *expression) pattern() pattern {
	c := pattern{
		seconds: e[second].values[0],
		minutes: e[minute].values[0],
		hours:   e[hour].values[0],
		months:  e[month].values[0],
		years:   e[year].values,
	}
	for shape := range c.days {
		if e.eitherDay() {
			c.days[shape] = e[monthDay].days[shape] | e[weekday].days[shape]
		} else {
			c.days[shape] = e[monthDay].days[shape] & e[weekday].days[shape]
		}
	}
	return c
}

// enter applies the rules for fixed times to a search of p that begins at from.
// It reports whether p's first second is a slot for times that were skipped,
// and returns where the search for ordinary slots begins.
func (c *cron) enter(p period, from int64) (madeUp bool, begin int64) {
	begin = max(from, p.start)
	switch {
	case !c.fixed:
	case p.jump < 0:
		begin = max(begin, p.start-p.jump)
	case p.jump > 0 && begin == p.start:
		if gapEnd := p.start + p.offset; c.pattern.next(gapEnd-p.jump) < gapEnd {
			return true, begin + 1
		}
	}
	return false, begin
}

func (c *cron) next(from int64) int64 {
	for _, p := range c.zone.periodsFrom(from) {
		if p.end <= from {
			continue
		}
		madeUp, begin := c.enter(p, from)
		if madeUp {
			return p.start
		}
		wall := c.pattern.next(begin + p.offset)
		if wall != never && wall-p.offset < p.end {
			return wall - p.offset
		}
		// Unless the clocks may yet go back past begin, nothing fires much before wall.
		if p.end-begin > maxJump {
			from = wall - maxJump
		}
	}
	return never
}

func (c *cron) count(from, to int64) (n int64) {
	for _, p := range c.zone.periodsFrom(from) {
		if p.start >= to {
			break
		}
		madeUp, begin := c.enter(p, from)
		if madeUp {
			n++
		}
		n += c.pattern.count(begin+p.offset, min(to, p.end)+p.offset)
	}
	return n
}

func (c *cron) nextDay(day int64) int64 { return dayOf(c.pattern.next(day * secondsPerDay)) }

func (c *cron) appendDay(list []series, day int64) []series {
	if c.nextDay(day) != day {
		return list
	}
	s := series{hours: c.hours, minutes: c.minutes, seconds: c.seconds, to: secondsPerDay, timing: wallTime}
	if c.fixed {
		s.timing = fixedTime
	}
	return append(list, s)
}
