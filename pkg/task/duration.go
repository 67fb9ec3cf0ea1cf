package task

import (
	"fmt"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/timetext"
)

const day = 24 * time.Hour

// Duration is a time.Duration that reads and prints as people write it: 90s,
// 20m, 1h30m, 7d.
type Duration time.Duration

// ParseDuration reads a duration. A bare number is refused: it could be
// seconds or minutes.
func ParseDuration(text string) (Duration, error) {
	d, err := timetext.Duration(text)
	return Duration(d), err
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
