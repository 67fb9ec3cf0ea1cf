package schedule

import (
	"fmt"
	"time"
)

// OnDayOff says what becomes of a slot that falls on a calendar's day off.
type OnDayOff string

const (
	Skip     OnDayOff = "skip"     // there is no such slot
	Previous OnDayOff = "previous" // it moves to the working day before
	Next     OnDayOff = "next"     // it moves to the working day after
)

// ParseOnDayOff reads the value of on_day_off; "" is Skip.
func ParseOnDayOff(text string) (OnDayOff, error) {
	switch value := OnDayOff(text); value {
	case "":
		return Skip, nil
	case Skip, Previous, Next:
		return value, nil
	}
	return "", fmt.Errorf("%.40q is not a rule for days off; write skip, previous or next", text)
}

type restrictionKey struct {
	schedule *Schedule
	calendar *Calendar
	onDayOff OnDayOff
}

var restrictions memo[restrictionKey, *Schedule]

// On returns the schedule with slots on the calendar's working days only, in
// place of any calendar that it had. With a nil calendar it returns s. Any value
// of onDayOff but Previous and Next skips. Recent results are kept, as by Parse.
func (s *Schedule) On(calendar *Calendar, onDayOff OnDayOff) *Schedule {
	if calendar == nil {
		return s
	}
	if onDayOff != Previous && onDayOff != Next {
		onDayOff = Skip
	}
	key := restrictionKey{s, calendar, onDayOff}
	if restricted, ok := restrictions.get(key); ok {
		return restricted
	}
	restricted := &Schedule{zone: s.zone, entries: s.entries, calendar: calendar, onDayOff: onDayOff}
	restricted.rule = dayWalk{restricted}
	restrictions.put(key, restricted)
	return restricted
}

// CheckCalendar returns an error that wraps ErrNeverFires if the schedule would
// have a slot after the given time, but its calendar leaves it none.
func (s *Schedule) CheckCalendar(after time.Time) error {
	if s.calendar == nil {
		return nil
	}
	if _, ok := s.Next(after); ok {
		return nil
	}
	unrestricted := dayWalk{&Schedule{zone: s.zone, entries: s.entries}}
	if unrestricted.next(secondAfter(after)) == never {
		return nil
	}
	if s.onDayOff == Skip {
		return fmt.Errorf("%w: all its coming slots fall on days off in %s; "+
			"change the schedule, or set on_day_off to previous or next", ErrNeverFires, s.calendar.title())
	}
	return fmt.Errorf("%w: in %s the %s working day of each coming slot is past, or over %d days away; "+
		"change the schedule or on_day_off", ErrNeverFires, s.calendar.title(), s.onDayOff, maxMove)
}
