package schedule

import (
	"fmt"

	"github.com/tickrun/tickrun/pkg/english"
)

// describeTimes words the times of day. It reports whether it listed them one
// by one, in which case the sentence needs its days said.
func describeTimes(seconds, minutes, hours selection) (text string, listed bool) {
	perHour := len(seconds.values) * len(minutes.values)
	if n := perHour * len(hours.values); n <= longestList && (n <= 3 || !hours.cycles()) {
		return "at " + join(clocks(seconds, minutes, hours), "and"), true
	}
	between := func(run [2]int) string {
		first := clock(run[0], minutes.first(), seconds.first())
		return "from " + first + " to " + clock(run[1], minutes.last(), seconds.last())
	}
	onTheMinute := len(seconds.values) == 1 && seconds.first() == 0

	var pace selection // the field that sets an even pace through the hour
	switch {
	case perHour == 1 && hours.step() > 0 && !hours.cycles():
		return hours.pace() + " " + between([2]int{hours.first(), hours.last()}), false
	case perHour == 1 && hours.cycles() && hours.first()+minutes.first()+seconds.first() == 0:
		return hours.pace(), false
	case perHour == 1 && hours.all() && onTheMinute:
		return "every hour at " + minutes.phrase(), false
	case perHour == 1 && hours.cycles() && !hours.all():
		return hours.pace() + " from " + clock(hours.first(), minutes.first(), seconds.first()), false
	case onTheMinute && minutes.cycles() && minutes.first() == 0:
		pace = minutes
	case minutes.all() && seconds.cycles() && seconds.first() == 0:
		pace = seconds
	case onTheMinute:
		return at(minutes) + " of " + hours.phrase(), false
	case hours.all() && minutes.all():
		return at(seconds) + " of every minute", false
	default:
		return at(seconds) + " of " + minutes.phrase() + " of " + hours.phrase(), false
	}

	runs := hours.runs()
	switch {
	case hours.all():
		return pace.pace(), false
	case len(runs) > 3:
		return pace.pace() + " during " + hours.phrase(), false
	}
	var windows []string
	for _, run := range runs {
		windows = append(windows, between(run))
	}
	return pace.pace() + " " + join(windows, "and"), false
}

func clocks(seconds, minutes, hours selection) (times []string) {
	for _, h := range hours.values {
		for _, m := range minutes.values {
			for _, s := range seconds.values {
				times = append(times, clock(h, m, s))
			}
		}
	}
	return times
}

func clock(h, m, s int) string {
	if s == 0 {
		return fmt.Sprintf("%02d:%02d", h, m)
	}
	return fmt.Sprintf("%02d:%02d:%02d", h, m, s)
}

// pace words evenly spaced values: "every minute", "every 5 minutes".
func (m selection) pace() string {
	if m.step() == 1 {
		return "every " + fields[m.field].name
	}
	return fmt.Sprintf("every %d %ss", m.step(), fields[m.field].name)
}

// phrase words any values: "every hour", "minute 5", "minutes 9 and 39".
func (m selection) phrase() string {
	unit := fields[m.field].name
	switch stepped := m.stepped(unit, ""); {
	case m.all():
		return "every " + unit
	case stepped != "":
		return stepped
	}
	return english.Noun(len(m.values), unit) + " " + join(m.words(), "and")
}

func at(m selection) string {
	if m.all() {
		return m.phrase()
	}
	return "at " + m.phrase()
}
