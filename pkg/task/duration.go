package task

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	day     = 24 * time.Hour
	maxDays = uint64(math.MaxInt64 / day)
)

// Duration is a time.Duration that reads and prints as people write it: 90s,
// 20m, 1h30m, 7d.
type Duration time.Duration

// ParseDuration reads a duration. A bare number is refused: it could be
// seconds or minutes.
func ParseDuration(text string) (Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil && text != "0" {
		return 0, fmt.Errorf("%[1]s has no unit; write %[1]ss, %[1]sm or %[1]sh", text)
	}
	rest, days := strings.ToLower(text), uint64(0)
	if before, after, found := strings.Cut(rest, "d"); found {
		if n, err := strconv.ParseUint(before, 10, 32); err == nil && n <= maxDays {
			days, rest = n, cmp.Or(after, "0s")
		}
	}
	d, err := time.ParseDuration(rest)
	total := d + time.Duration(days)*day
	if err != nil || total < 0 || d < 0 {
		return 0, fmt.Errorf("%q is not a duration; write one such as 30s, 20m, 1h30m or 7d", text)
	}
	return Duration(total), nil
}

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string {
	if d.Std() > day && d.Std()%day == 0 {
		return fmt.Sprintf("%dd", d.Std()/day)
	}
	text := d.Std().String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}
