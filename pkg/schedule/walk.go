package schedule

import "slices"

// A dayWalk is the rule for lists, calendars and intervals of whole days. It
// goes through real time in windows, each within one day and one offset of the
// zone, and leaps over days that have no slot.
type dayWalk struct{ *Schedule }

// endOfWalk is after the last day of lastYear in every zone.
const endOfWalk = endOfYears + secondsPerDay

// A window holds the slots of one stretch of the walk.
type window struct {
	midnight int64 // the instant that its series count from
	slots    []series
	resume   int64 // where the next window starts
}

func (w dayWalk) next(from int64) int64 {
	var win window
	for ; from < endOfWalk; from = win.resume {
		w.fill(&win, from, endOfWalk)
		if len(win.slots) == 0 {
			continue
		}
		first := never
		for _, s := range win.slots {
			first = min(first, win.midnight+s.from)
		}
		return first
	}
	return never
}

func (w dayWalk) count(from, to int64) (n int64) {
	to = min(to, endOfWalk)
	var win window
	// Most days are like the one before, and need not be counted again.
	var counted []series
	var count int64
	for ; from < to; from = win.resume {
		w.fill(&win, from, to)
		if len(win.slots) == 0 {
			continue
		}
		if !slices.Equal(win.slots, counted) {
			counted = append(counted[:0], win.slots...)
			count = countDistinct(counted)
		}
		n += count
	}
	return n
}

// fill makes win the window that starts at from, and ends by to.
func (w dayWalk) fill(win *window, from, to int64) {
	p := w.zone.periodsFrom(from)[0]
	day := dayOf(from + p.offset)
	midnight := day*secondsPerDay - p.offset
	end := min(to, p.end, midnight+secondsPerDay)

	all := w.appendDay(win.slots[:0], day)
	slots := all[:0]
	for _, s := range all {
		begin := from
		if s.timing == realTime && s.offset != p.offset {
			continue
		}
		if s.timing == fixedTime && p.jump < 0 {
			begin = max(from, p.start-p.jump)
		}
		if kept, ok := s.cut(begin-midnight, end-midnight); ok {
			slots = append(slots, kept)
		}
	}
	if from == p.start && p.jump > 0 && w.skipsFixedTime(p) {
		slots = append(slots, singleTime(from-midnight))
	}

	*win = window{midnight: midnight, slots: slots, resume: end}
	if len(slots) == 0 {
		win.resume = max(end, min(p.end, w.nextDay(day+1)*secondsPerDay-p.offset))
	}
}

// skipsFixedTime reports whether a fixed time lies in the gap before p.
func (w dayWalk) skipsFixedTime(p period) bool {
	gapEnd := p.start + p.offset
	gapStart := gapEnd - p.jump
	for day := dayOf(gapStart); day*secondsPerDay < gapEnd; day++ {
		for _, s := range w.appendDay(nil, day) {
			_, inGap := s.cut(gapStart-day*secondsPerDay, gapEnd-day*secondsPerDay)
			if inGap && s.timing == fixedTime {
				return true
			}
		}
	}
	return false
}

// appendDay appends the times that run on a day: its own, and those moved to it.
func (w dayWalk) appendDay(list []series, day int64) []series {
	if day >= endDay || w.calendar != nil && !w.calendar.works(day) {
		return list
	}
	first, last := w.daysServedBy(day)
	for _, e := range w.entries {
		for source := first; source <= last; source++ {
			start := len(list)
			list = e.appendDay(list, source)
			for i := start; i < len(list); i++ {
				if source != day && list[i].timing == realTime {
					list[i].timing = fixedTime // it keeps its time of day, not its offset
				}
			}
			// A cron expression has the same times on all its days, so one day will do.
			if _, isCron := e.(*cron); isCron && len(list) > start {
				break
			}
		}
	}
	return list
}

// daysServedBy returns the days whose slots run on a working day, itself included.
func (w dayWalk) daysServedBy(day int64) (first, last int64) {
	switch w.onDayOff {
	case Previous:
		return day, day + w.calendar.daysOff(day+1, +1)
	case Next:
		return day - w.calendar.daysOff(day-1, -1), day
	default:
		return day, day
	}
}

// nextDay returns a day from day on, before which nothing runs.
func (w dayWalk) nextDay(day int64) int64 {
	if w.calendar != nil {
		day += w.calendar.daysOff(day, +1)
	}
	first, _ := w.daysServedBy(day)
	due := dayOf(never)
	for _, e := range w.entries {
		due = min(due, e.nextDay(first))
	}
	switch {
	case w.calendar == nil:
	case w.onDayOff == Previous:
		due -= w.calendar.daysOff(due, -1)
	default:
		due += w.calendar.daysOff(due, +1)
	}
	return max(day, due)
}
