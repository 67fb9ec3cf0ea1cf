package schedule

import (
	"fmt"
	"slices"
	"time"
)

const dateWords = "2 January 2006"

func (i *interval) describe() string {
	words := describeStep(i.step)
	if i.anchored {
		first := i.zone.time(i.first)
		return words + " from " + first.Format(dateWords) + " at " + clock(first.Clock())
	}
	var times []string
	for _, wall := range i.firstTimes() {
		t := time.Unix(wall, 0).UTC()
		text := clock(t.Clock())
		if i.step%(7*secondsPerDay) == 0 {
			text += " on " + t.Weekday().String()
		}
		times = append(times, text)
	}
	switch {
	case i.step%secondsPerDay == 0:
		words += " at " + join(times, "or")
	case i.offMidnight():
		words += " from " + join(times, "or")
	default:
		return words
	}
	if len(times) > 1 {
		words += ", as the clocks change"
	}
	return words
}

// firstTimes returns a wall-clock reading of an unanchored interval's first
// slot in a day, for each offset that changes it in the coming year. It returns
// none if the times differ from day to day.
func (i *interval) firstTimes() (walls []int64) {
	if i.anchored || i.step%secondsPerDay != 0 && secondsPerDay%i.step != 0 {
		return nil
	}
	now := time.Now()
	for _, p := range i.zone.periodsFrom(now.Unix()) {
		if p.start > now.AddDate(1, 0, 0).Unix() {
			break
		}
		walls = append(walls, (p.offset%i.step+i.step)%i.step)
	}
	slices.Sort(walls)
	return slices.Compact(walls)
}

// offMidnight reports whether the interval looks as if it began at the zone's
// midnight, and does not. Those shorter than an hour are only a pace.
func (i *interval) offMidnight() bool {
	return i.step >= 3600 && slices.ContainsFunc(i.firstTimes(), func(wall int64) bool { return wall != 0 })
}

func (d dayInterval) describe() string {
	first := time.Unix(d.firstDay*secondsPerDay+d.timeOfDay, 0).UTC()
	return describeStep(d.days*secondsPerDay) + " at " + clock(first.Clock()) + " from " + first.Format(dateWords)
}

func describeStep(seconds int64) string {
	if seconds > 60 && seconds < 120 {
		return fmt.Sprintf("Every %d seconds", seconds)
	}
	var parts []string
	rest := int(seconds)
	for digit, unit := range []string{"day", "hour", "minute", "second"} {
		n := rest / digitSeconds[digit]
		rest %= digitSeconds[digit]
		switch {
		case n == 1 && rest == 0 && parts == nil:
			return "Every " + unit
		case n == 1:
			parts = append(parts, "1 "+unit)
		case n > 1:
			parts = append(parts, fmt.Sprintf("%d %ss", n, unit))
		}
	}
	return "Every " + join(parts, "and")
}

// describe gives the time in the task's zone if it has one, and else as it was written.
func (o oneOff) describe() string {
	t := o.Time
	if o.zone.location != time.UTC {
		t = o.zone.time(o.Unix())
	}
	offset := ""
	if _, seconds := t.Zone(); seconds != 0 {
		offset = t.Format("-07:00")
	}
	return fmt.Sprintf("Once, on %s at %s UTC%s", t.Format(dateWords), clock(t.Clock()), offset)
}
