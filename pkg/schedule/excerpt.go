package schedule

import (
	"strings"
	"time"
)

// Excerpt returns a calendar with only the dates that decide the slots from one
// time to another, in any zone and with any rule for days off.
func (c *Calendar) Excerpt(from, to time.Time) CalendarSpec {
	// Two days cover every zone, and no slot moves across a working day.
	within := dayRange{dayOf(from.Unix()) - 2, min(dayOf(to.Unix()), endDay) + 2}
	for within.first > 0 && !c.works(within.first) {
		within.first--
	}
	for within.last < endDay && !c.works(within.last) {
		within.last++
	}
	spec := CalendarSpec{
		Name:     c.name,
		Weekend:  []string{},
		Holidays: writeRanges(c.holidays, within),
		Workdays: writeRanges(c.workdays, within),
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		if c.weekend.has(int(day)) {
			spec.Weekend = append(spec.Weekend, strings.ToLower(day.String()[:3]))
		}
	}
	return spec
}

// writeRanges writes those of the ranges that share a day with another.
func writeRanges(ranges []dayRange, within dayRange) (texts []string) {
	for _, r := range ranges {
		if r.last < within.first || r.first > within.last {
			continue
		}
		text := dateOf(r.first).Format(time.DateOnly)
		if r.last > r.first {
			text += ".." + dateOf(r.last).Format(time.DateOnly)
		}
		texts = append(texts, text)
	}
	return texts
}
