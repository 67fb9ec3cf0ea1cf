package term

import (
	"fmt"
	"strconv"
	"time"
)

// When returns an instant as "in 5m" or "2h ago" for a terminal, and as
// RFC 3339 for a pipe. The zero time is the empty text.
func (s *Stream) When(t time.Time) string {
	switch {
	case t.IsZero():
		return ""
	case s.tty:
		return Relative(time.Until(t))
	default:
		return Stamp(t)
	}
}

// Stamp returns an instant in RFC 3339 and UTC, as every flag accepts it.
func Stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Relative words a distance from now, to about two digits.
func Relative(ahead time.Duration) string {
	switch {
	case ahead.Abs() < time.Second:
		return "now"
	case ahead < 0:
		return roughly(ahead.Abs()) + " ago"
	default:
		return "in " + roughly(ahead)
	}
}

func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	unit, suffix := 365*day, "y"
	switch {
	case d < 100*time.Second:
		unit, suffix = time.Second, "s"
	case d < 100*time.Minute:
		unit, suffix = time.Minute, "m"
	case d < 2*day:
		unit, suffix = time.Hour, "h"
	case d < 730*day:
		unit, suffix = day, "d"
	}
	return fmt.Sprintf("%d%s", d.Round(unit)/unit, suffix)
}

// Exectime returns a run's length with a unit for a terminal, and as a number
// of seconds for a pipe.
func (s *Stream) Exectime(seconds float64) string {
	if s.tty {
		return Length(seconds)
	}
	return strconv.FormatFloat(seconds, 'f', 3, 64)
}

// Length words a number of seconds: 12ms, 3.4s, 2m5s.
func Length(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}
