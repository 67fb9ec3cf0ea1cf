package task

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes that reads and prints as people write it: 512MiB, 2GB.
type Size int64

// String is exact, so that a size comes back the same from an export.
func (s Size) String() string {
	for _, unit := range []string{"TiB", "TB", "GiB", "GB", "MiB", "MB", "KiB", "kB"} {
		bytes, _ := humanize.ParseBytes("1" + unit) // the units are good
		if s > 0 && uint64(s)%bytes == 0 {
			return fmt.Sprint(uint64(s)/bytes, unit)
		}
	}
	return fmt.Sprint(int64(s), "B")
}

// Rounded is for a size that was measured: 3.4MiB, 201MiB.
func (s Size) Rounded() string { return strings.ReplaceAll(humanize.IBytes(uint64(s)), " ", "") }

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText refuses a bare number, which could be bytes or megabytes, and a
// comma, which could mark decimals or thousands.
func (s *Size) UnmarshalText(text []byte) error {
	written := strings.TrimSpace(string(text))
	if _, err := strconv.ParseFloat(written, 64); err == nil {
		return fmt.Errorf("%s has no unit; write one such as 512MiB or 2GiB", Quote(written))
	}
	bytes, err := humanize.ParseBytes(written)
	if err != nil || bytes > math.MaxInt64 || strings.Contains(written, ",") {
		return fmt.Errorf("%s is not a size; write one such as 512MiB or 2GiB", Quote(written))
	}
	*s = Size(bytes)
	return nil
}
