package schedule

// A series is a regular set of times within one day, in seconds since midnight.
// Any entry's day is a series or two, so slots can be counted without visiting them.
type series struct {
	// The times are step apart, starting at from. With no step they are those
	// that the three fields of a cron expression match.
	step                    int64
	hours, minutes, seconds bitset

	from, to int64 // to is excluded
	timing   timing
	offset   int64 // for realTime, the zone's offset at these times
}

// A timing says what becomes of a series when the clocks change.
type timing int

const (
	fixedTime timing = iota // a skipped time runs after the gap, a repeated one the first time
	wallTime                // runs whenever the clocks show the time
	realTime                // runs when the clocks show the time under the series' own offset
)

func singleTime(timeOfDay int64) series {
	return series{step: secondsPerDay, from: timeOfDay, to: timeOfDay + 1}
}

func (s series) odometer() *odometer { return &odometer{1, s.hours, s.minutes, s.seconds} }

// cut keeps the times in [from, to), and reports whether there are any. The
// result's from is the first of them.
func (s series) cut(from, to int64) (series, bool) {
	s.to = min(s.to, to)
	if s.step > 0 {
		s.from = stepFrom(from, s.from, s.step)
		return s, s.from < s.to
	}
	first, ok := s.odometer().next(split(max(s.from, from)))
	s.from = first
	return s, ok && s.from < s.to
}

func (s series) count() int64 {
	if s.step > 0 {
		return stepsBefore(s.to, s.from, s.step)
	}
	return s.odometer().before(split(s.to)) - s.odometer().before(split(s.from))
}

// A dayMarks holds the marked seconds of each minute of a day.
type dayMarks [24 * 60]bitset

func (s series) mark(marks *dayMarks) {
	if s.step == 0 {
		for m := s.from / 60; m*60 < s.to; m++ {
			if s.hours.has(int(m/60)) && s.minutes.has(int(m%60)) {
				marks[m] |= s.seconds & bitsBelow(s.to-m*60) &^ bitsBelow(s.from-m*60)
			}
		}
		return
	}
	var comb bitset // a minute's times, when the first is at second 0
	for n := int64(0); n < 60; n += s.step {
		comb |= 1 << n
	}
	for at := s.from; at < s.to; {
		m := at / 60
		seconds := comb << (at % 60) & bitsBelow(min(60, s.to-m*60))
		marks[m] |= seconds
		at += int64(seconds.size()) * s.step
	}
}

// countDistinct counts the times that are in any of the series.
func countDistinct(list []series) (n int64) {
	if len(list) == 1 {
		return list[0].count()
	}
	var marks dayMarks
	for _, s := range list {
		s.mark(&marks)
	}
	for _, seconds := range &marks {
		n += int64(seconds.size())
	}
	return n
}
