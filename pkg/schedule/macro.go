package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var macros = map[string]string{
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
	"@monthly":  "0 0 1 * *",
	"@weekly":   "0 0 * * 0",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@hourly":   "0 * * * *",
}

func parseMacro(word string, args []string, z *zone) (rule, error) {
	name := strings.ToLower(word)
	switch name {
	case "@every":
		return parseInterval(strings.Join(args, " "))
	case "@at":
		return parseOneOff(strings.Join(args, " "), z)
	case "@reboot":
		return nil, errors.New("@reboot names no time, and a task belongs to no one machine's start; run the command from that machine's init system, such as a systemd unit")
	}
	expr, ok := macros[name]
	if !ok {
		return nil, fmt.Errorf("%q is not a macro; use @hourly, @daily, @midnight, @weekly, @monthly, @yearly, @annually, @every DURATION or @at TIME", word)
	}
	if len(args) > 0 {
		return nil, fmt.Errorf("%s takes nothing after it; remove %q, or write five fields such as %q", name, strings.Join(args, " "), expr)
	}
	return parseCron(expr, z)
}

// An interval fires at every multiple of its seconds since the Unix epoch, so
// that all nodes agree on its slots.
type interval int64

const maxIntervalDays = 3650

var leadingDays = regexp.MustCompile(`^(\d{1,9})d`)

func parseInterval(text string) (rule, error) {
	if text == "" {
		return nil, errors.New("@every needs a duration; write one such as @every 90s")
	}
	if strings.Trim(text, "0123456789") == "" {
		return nil, fmt.Errorf("@every %[1]s has no unit; write %[1]ss, %[1]sm or %[1]sh", text)
	}
	rest, days := strings.ToLower(text), int64(0)
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days, _ = strconv.ParseInt(match[1], 10, 64) // nine digits always fit
		rest = "0s" + rest[len(match[0]):]
	}
	d, err := time.ParseDuration(rest)
	seconds := days*secondsPerDay + int64(d/time.Second)
	switch {
	case err != nil:
		return nil, fmt.Errorf("@every: %q is not a duration; write one such as 90s, 20m, 1h30m or 7d", text)
	case seconds < 1 || d%time.Second != 0:
		return nil, fmt.Errorf("@every %s: slots fall on whole seconds; write a whole number of them, 1s or more", text)
	case seconds > maxIntervalDays*secondsPerDay:
		return nil, fmt.Errorf("@every %s is longer than the limit of %dd; use @at for a single time", text, maxIntervalDays)
	}
	return interval(seconds), nil
}

// slotsBefore counts the slots from the epoch up to, but not including, t.
func (i interval) slotsBefore(t int64) int64 { return (t + int64(i) - 1) / int64(i) }

func (i interval) next(from int64) int64 { return i.slotsBefore(from) * int64(i) }

func (i interval) count(from, to int64) int64 { return i.slotsBefore(to) - i.slotsBefore(from) }

// A oneOff fires once. It keeps the offset that it was written with.
type oneOff struct{ time.Time }

func parseOneOff(text string, z *zone) (rule, error) {
	at, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	switch {
	case err != nil:
		return nil, fmt.Errorf("@at needs a date, a time and an offset from UTC, and %q is not that; write it like @at %s", text, exampleTime(text, z))
	case at.Nanosecond() != 0:
		return nil, fmt.Errorf("@at %s: slots fall on whole seconds; write @at %s", text, at.Format(time.RFC3339))
	case at.Unix() < 0 || at.Unix() >= never:
		return nil, fmt.Errorf("@at %s is out of range; write a year from 1970 to 9999", text)
	}
	return oneOff{at}, nil
}

// exampleTime completes a time that lacks its offset, or makes one up.
func exampleTime(text string, z *zone) string {
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), z.location); err == nil {
			return t.Format(time.RFC3339)
		}
	}
	return "2027-03-01T09:00:00Z"
}

func (o oneOff) next(from int64) int64 {
	if o.Unix() < from {
		return never
	}
	return o.Unix()
}

func (o oneOff) count(from, to int64) int64 {
	if o.next(from) < to {
		return 1
	}
	return 0
}
