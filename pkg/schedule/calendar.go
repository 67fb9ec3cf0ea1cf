package schedule

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxCalendarDates is how many dates and ranges a calendar's two lists may hold together.
const MaxCalendarDates = 5000

// maxMove is the most days that a slot moves to reach a working day.
const maxMove = 366

// A CalendarSpec is a calendar as people write it.
type CalendarSpec struct {
	Name     string   // for words and errors only
	Weekend  []string // "sat" or "Saturday"; nil is Saturday and Sunday, and empty is no weekend
	Holidays []string // "2027-01-01" or "2027-02-05..2027-02-12", both ends included
	Workdays []string // weekend days that are worked, written like Holidays
	Until    string   // the last date for which the lists are complete, or ""
}

// A Calendar tells working days from days off. It has no zone: its dates are
// those of the schedule that uses it. It never changes, so goroutines may share it.
type Calendar struct {
	name               string
	weekend            bitset     // by time.Weekday
	holidays, workdays []dayRange // sorted, and apart from each other
	until              int64      // endDay if it has none
}

// A dayRange includes both its ends.
type dayRange struct{ first, last int64 }

// A CalendarError says what is wrong with a CalendarSpec, and where.
type CalendarError struct {
	Field   string // "weekend", "holidays", "workdays" or "until"
	Index   int    // of the item in that list, from 0; -1 for the field as a whole
	Message string // the cause and the fix
}

func (e *CalendarError) Error() string { return e.Field + ": " + e.Message }

func calendarErrorf(field string, index int, format string, args ...any) error {
	return &CalendarError{Field: field, Index: index, Message: fmt.Sprintf(format, args...)}
}

var calendars memo[[sha256.Size]byte, *Calendar]

// NewCalendar checks a spec and builds its calendar. Its error is a
// *CalendarError. Recent results are kept, so an equal spec costs only its hash.
func NewCalendar(spec CalendarSpec) (*Calendar, error) {
	if n := len(spec.Holidays) + len(spec.Workdays); n > MaxCalendarDates {
		field := "holidays"
		if len(spec.Workdays) > len(spec.Holidays) {
			field = "workdays"
		}
		return nil, calendarErrorf(field, -1, "the calendar lists %d dates and the limit is %d; "+
			"remove past years, or join days into ranges such as 2027-02-05..2027-02-12", n, MaxCalendarDates)
	}
	if spec.Weekend == nil {
		spec.Weekend = []string{"sat", "sun"}
	}
	key := spec.hash()
	if c, ok := calendars.get(key); ok {
		return c, nil
	}
	c, err := spec.build()
	if err != nil {
		return nil, err
	}
	calendars.put(key, c)
	return c, nil
}

func (spec CalendarSpec) hash() [sha256.Size]byte {
	data := make([]byte, 0, 1024)
	for _, list := range [][]string{{spec.Name, spec.Until}, spec.Weekend, spec.Holidays, spec.Workdays} {
		data = binary.AppendUvarint(data, uint64(len(list)))
		for _, text := range list {
			data = binary.AppendUvarint(data, uint64(len(text)))
			data = append(data, text...)
		}
	}
	return sha256.Sum256(data)
}

func (spec CalendarSpec) build() (*Calendar, error) {
	weekend, err := parseWeekend(spec.Weekend)
	if err != nil {
		return nil, err
	}
	holidays, err := parseDayRanges("holidays", spec.Holidays)
	if err != nil {
		return nil, err
	}
	workdays, err := parseDayRanges("workdays", spec.Workdays)
	if err != nil {
		return nil, err
	}
	c := &Calendar{
		name:     strings.Clone(spec.Name),
		weekend:  weekend,
		holidays: merge(holidays),
		workdays: merge(workdays),
		until:    endDay,
	}
	for i, worked := range workdays {
		if day, ok := firstShared(c.holidays, worked); ok {
			return nil, calendarErrorf("workdays", i, "%s is both a holiday and a workday; "+
				"take it out of one of the lists", dateOf(day).Format(time.DateOnly))
		}
	}
	if spec.Until != "" {
		c.until, err = parseDate(spec.Until)
		if err != nil {
			return nil, calendarErrorf("until", -1, "%v", err)
		}
	}
	for day := range endDay {
		if c.works(day) {
			return c, nil
		}
	}
	if weekend.size() == 7 {
		return nil, calendarErrorf("weekend", -1, "the calendar has no working day; "+
			"take a day out of the weekend, or list workdays")
	}
	return nil, calendarErrorf("holidays", -1, "the calendar has no working day; shorten the holidays")
}

func parseWeekend(names []string) (days bitset, err error) {
	for i, name := range names {
		day, err := weekday.parseValue(name)
		// Numbers are refused, because people start the week on different days.
		if _, numeric := number(name); err != nil || numeric {
			return 0, calendarErrorf("weekend", i, "%.40q is not the name of a day; "+
				"write mon, tue, wed, thu, fri, sat or sun, or [] for no weekend", name)
		}
		if days.has(day) {
			return 0, calendarErrorf("weekend", i, "%s is listed twice; remove one", weekday.word(day))
		}
		days |= 1 << day
	}
	return days, nil
}

func parseDayRanges(field string, texts []string) ([]dayRange, error) {
	ranges := make([]dayRange, len(texts))
	for i, text := range texts {
		from, to, ranged := strings.Cut(text, "..")
		if !ranged {
			to = from
		}
		from, to = strings.TrimSpace(from), strings.TrimSpace(to)
		first, err := parseDate(from)
		if err != nil {
			return nil, calendarErrorf(field, i, "%v, or a range like 2027-02-05..2027-02-12", err)
		}
		last, err := parseDate(to)
		if err != nil {
			return nil, calendarErrorf(field, i, "the end of the range from %s: %v", from, err)
		}
		if first > last {
			return nil, calendarErrorf(field, i, "the range %[1]s..%[2]s runs backwards; "+
				"write %[2]s..%[1]s, or correct the year", from, to)
		}
		ranges[i] = dayRange{first, last}
	}
	return ranges, nil
}

func parseDate(text string) (day int64, err error) {
	t, err := time.Parse(time.DateOnly, text)
	if err != nil || t.Year() < firstYear || t.Year() > lastYear {
		return 0, fmt.Errorf("%.40q is not a date from %d to %d; write one like 2027-01-31", text, firstYear, lastYear)
	}
	return dayOf(t.Unix()), nil
}

// dateOf returns a time whose date in UTC is the day.
func dateOf(day int64) time.Time { return time.Unix(day*secondsPerDay, 0).UTC() }

// merge returns the ranges in order, with those that overlap joined.
func merge(ranges []dayRange) (merged []dayRange) {
	byFirstDay := func(a, b dayRange) int { return int(a.first - b.first) }
	for _, r := range slices.SortedFunc(slices.Values(ranges), byFirstDay) {
		if n := len(merged); n > 0 && r.first <= merged[n-1].last {
			merged[n-1].last = max(merged[n-1].last, r.last)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// firstShared returns the first day of r that one of the merged ranges holds.
func firstShared(merged []dayRange, r dayRange) (int64, bool) {
	i, _ := slices.BinarySearchFunc(merged, r.first, func(m dayRange, day int64) int { return int(m.last - day) })
	if i == len(merged) || merged[i].first > r.last {
		return 0, false
	}
	return max(merged[i].first, r.first), true
}

func (c *Calendar) works(day int64) bool {
	if c.weekend.has(int(dateOf(day).Weekday())) {
		_, worked := firstShared(c.workdays, dayRange{day, day})
		return worked
	}
	_, holiday := firstShared(c.holidays, dayRange{day, day})
	return !holiday
}

// daysOff counts the days off in a row from day, forwards (+1) or backwards
// (-1). It stops at maxMove.
func (c *Calendar) daysOff(day, direction int64) (n int64) {
	for n < maxMove && !c.works(day+n*direction) {
		n++
	}
	return n
}

// Until returns the start, in UTC, of the last date for which the lists are
// complete, or false if the calendar names none. It changes no slot: past it
// the weekend goes on, with any dates that are listed.
func (c *Calendar) Until() (time.Time, bool) {
	if c.until == endDay {
		return time.Time{}, false
	}
	return dateOf(c.until), true
}

func (c *Calendar) title() string {
	if c.name == "" {
		return "the calendar"
	}
	return "calendar " + c.name
}
