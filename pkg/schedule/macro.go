package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/timetext"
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

func parseMacro(word string, args []string, z *zone) (entry, error) {
	name := strings.ToLower(word)
	switch name {
	case "@every":
		return parseEvery(args, z)
	case "@at":
		return parseOneOff(strings.Join(args, " "), z)
	case "@reboot":
		return nil, errors.New("@reboot names no time, and a task belongs to no one machine's start; " +
			"run the command from that machine's init system, such as a systemd unit")
	}
	expr, ok := macros[name]
	if !ok {
		return nil, fmt.Errorf("%q is not a macro; use @hourly, @daily, @midnight, @weekly, @monthly, @yearly, "+
			"@annually, @every DURATION or @at TIME", word)
	}
	if len(args) > 0 {
		return nil, fmt.Errorf("%s takes nothing after it; remove %q, or write five fields such as %q",
			name, strings.Join(args, " "), expr)
	}
	return parseCron(expr, z)
}

// A oneOff fires once. It keeps the offset that it was written with.
type oneOff struct {
	time.Time
	zone *zone
}

func parseOneOff(text string, z *zone) (entry, error) {
	at, err := timetext.Time(text, nil)
	switch {
	case err != nil:
		return nil, fmt.Errorf("@at needs a date, a time and an offset from UTC, and %q is not that; "+
			"write it like @at %s", text, exampleTime(text, z))
	case at.Nanosecond() != 0:
		return nil, fmt.Errorf("@at %s: slots fall on whole seconds; write @at %s", text, at.Format(time.RFC3339))
	case at.Unix() < 0 || at.Unix() >= never:
		return nil, fmt.Errorf("@at %s is out of range; write a year from 1970 to 9999", text)
	}
	return oneOff{at, z}, nil
}

// exampleTime completes a time that lacks its offset, or makes one up.
func exampleTime(text string, z *zone) string {
	if t, err := timetext.Time(text, z.location); err == nil {
		return t.Format(time.RFC3339)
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

func (o oneOff) nextDay(day int64) int64 { return nextDayOf(o, day) }

func (o oneOff) appendDay(list []series, day int64) []series {
	return o.zone.appendRealTimes(list, day, o, secondsPerDay)
}
