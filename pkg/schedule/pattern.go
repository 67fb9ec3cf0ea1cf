package schedule

import "time"

const (
	secondsPerDay = 24 * 60 * 60

	firstYear = 1970
	lastYear  = 2199
	// endOfYears is the first second after lastYear.
	endOfYears int64 = 7258118400
	// endDay is the first day after lastYear. Days are counted from 1 January 1970.
	endDay = endOfYears / secondsPerDay
)

// dayOf returns the day of a wall-clock reading, rounding down before 1970 too.
func dayOf(wall int64) int64 {
	if wall < 0 {
		wall -= secondsPerDay - 1
	}
	return wall / secondsPerDay
}

// A pattern is the set of wall-clock readings that a cron expression matches.
// It knows no zone: a reading is counted in seconds as if it were UTC.
type pattern struct {
	seconds, minutes, hours, months bitset

	years valueSet // counted from firstYear
	days  dayTable
}

// A valueSet holds a field's values. Only years need more than its first word.
type valueSet [4]bitset

func (s *valueSet) has(n int) bool { return s[n/64].has(n % 64) }

// A dayTable holds the matching days for each shape of month. Weekdays, L, W
// and # depend only on a month's length and on the weekday that it starts with.
type dayTable [4 * 7]uint32

// monthAt returns when a month starts, and its index in a dayTable.
func monthAt(year int, month time.Month) (start int64, shape int) {
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	length := monthLengths[month]
	if month == time.February && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		length++
	}
	return first.Unix(), (length-28)*7 + int(first.Weekday())
}

var monthLengths = [...]int{time.January: 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// monthsFrom yields the start and the days (the 1st is 0) of each matching
// month, beginning with the one that holds from.
func (c *pattern) monthsFrom(from int64) func(yield func(start int64, days bitset) bool) {
	return func(yield func(int64, bitset) bool) {
		year, month, _ := time.Unix(max(from, 0), 0).UTC().Date()
		for ; year <= lastYear; year, month = year+1, time.January {
			if !c.years.has(year - firstYear) {
				continue
			}
			for m := c.months.from(int(month)); m != noBit; m = c.months.from(m + 1) {
				start, shape := monthAt(year, time.Month(m))
				if !yield(start, bitset(c.days[shape])) {
					return
				}
			}
		}
	}
}

// next returns the first match at or after from, or never.
func (c *pattern) next(from int64) int64 {
	for start, days := range c.monthsFrom(from) {
		if at, ok := c.inMonth(days).next(split(from - start)); ok {
			return start + at
		}
	}
	return never
}

// count returns the number of matches in [from, to).
func (c *pattern) count(from, to int64) (n int64) {
	if from >= to {
		return 0
	}
	for start, days := range c.monthsFrom(from) {
		if start >= to {
			break
		}
		month := c.inMonth(days)
		n += month.before(split(to-start)) - month.before(split(from-start))
	}
	return n
}

// A reading is a moment within a month, as four digits: day, hour, minute and
// second.
type reading [4]int

var digitSeconds = reading{secondsPerDay, 3600, 60, 1}

// split turns seconds since a month's start into a reading. Moments before the
// month become its start, and those long after it a day that no month has.
func split(seconds int64) reading {
	s := int(min(max(seconds, 0), 31*secondsPerDay))
	return reading{s / secondsPerDay, s / 3600 % 24, s / 60 % 60, s % 60}
}

// An odometer holds the values that each digit of a reading may take.
type odometer [4]bitset

func (c *pattern) inMonth(days bitset) *odometer {
	return &odometer{days, c.hours, c.minutes, c.seconds}
}

// next returns the first match at or after r, in seconds since the month's start.
func (o *odometer) next(r reading) (int64, bool) {
	// Keep the leading digits that match, and raise the last one that can be raised.
	digit := 0
	for digit < len(o)-1 && o[digit].has(r[digit]) {
		digit++
	}
	value := o[digit].from(r[digit])
	for value == noBit {
		digit--
		if digit < 0 {
			return 0, false
		}
		value = o[digit].from(r[digit] + 1)
	}
	r[digit] = value
	seconds := 0
	for i := range o {
		if i > digit {
			r[i] = o[i].from(0)
		}
		seconds += r[i] * digitSeconds[i]
	}
	return int64(seconds), true
}

// before counts the matches that are earlier than r.
func (o *odometer) before(r reading) (n int64) {
	matching := true
	for i, values := range o {
		n *= int64(values.size())
		if matching {
			n += int64(values.below(r[i]))
			matching = values.has(r[i])
		}
	}
	return n
}
