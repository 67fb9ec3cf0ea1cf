package secret

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/ncruces/go-strftime"
)

const stepPattern = `([-+]\d{1,5})(mo|[smhdwy])`

var (
	step      = regexp.MustCompile(stepPattern)
	directive = regexp.MustCompile(`%[-:]?[EO]?.?`)
)

func checkFormat(format string) error {
	directives := directive.FindAllString(format, -1)
	if format != "" && directives == nil {
		return errors.New("a slot's format has no %; write it as for strftime, such as ${slot:%Y-%m-%d}")
	}
	for _, d := range directives {
		if strftime.Format(d, time.Time{}) == d {
			return fmt.Errorf("a slot's format holds %q, which strftime does not know; write %%%% for a %%", d)
		}
	}
	return nil
}

// SlotText is the value of a slot reference. The slot must be in the task's zone.
func (p Piece) SlotText(slot time.Time) string {
	for _, match := range step.FindAllStringSubmatch(p.Shift, -1) {
		count, _ := strconv.Atoi(match[1]) // the pattern allows five digits
		slot = shift(slot, count, match[2])
	}
	if p.Format == "" {
		return slot.Format(time.RFC3339)
	}
	return strftime.Format(p.Format, slot)
}

func shift(t time.Time, count int, unit string) time.Time {
	switch unit {
	case "y":
		return onCalendar(t, 12*count, 0)
	case "mo":
		return onCalendar(t, count, 0)
	case "w":
		return onCalendar(t, 0, 7*count)
	case "d":
		return onCalendar(t, 0, count)
	}
	length := map[string]time.Duration{"h": time.Hour, "m": time.Minute, "s": time.Second}[unit]
	return t.Add(time.Duration(count) * length)
}

// onCalendar keeps the time of day. Unlike AddDate it stops at a short month's
// end, and never falls back into the day before where clocks skip midnight.
func onCalendar(t time.Time, months, days int) time.Time {
	year, month, day := t.Date()
	month += time.Month(months)
	lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	in := func(zone *time.Location) time.Time {
		return time.Date(year, month, min(day, lastDay)+days, t.Hour(), t.Minute(), t.Second(), 0, zone)
	}
	moved := in(t.Location())
	_, offset := moved.Zone()
	behind := in(time.FixedZone("", offset)).Sub(moved)
	return moved.Add(max(behind, 0))
}
