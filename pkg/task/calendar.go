package task

import (
	"errors"
	"fmt"

	"github.com/tickrun/tickrun/pkg/schedule"
)

// Calendar tells working days from days off, as a user wrote it.
type Calendar struct {
	Name string `json:"name"`
	// Weekend is Saturday and Sunday if it is nil, and no day if it is empty.
	Weekend  []string `json:"weekend,omitzero"`
	Holidays []string `json:"holidays,omitempty"` // dates, and ranges such as 2027-02-05..2027-02-12
	Workdays []string `json:"workdays,omitempty"` // weekend days that are worked
	Until    string   `json:"until,omitempty"`    // the last date for which the lists are complete
}

// Parse reads the calendar's days.
func (c *Calendar) Parse() (*schedule.Calendar, error) {
	return schedule.NewCalendar(schedule.CalendarSpec(*c))
}

// Validate returns what is wrong with the calendar. The field of a list's item
// is a path such as holidays.0.
func (c *Calendar) Validate() []Problem {
	var v validator
	v.name("name", c.Name, MaxShortNameLength)
	_, err := c.Parse()
	if bad, ok := errors.AsType[*schedule.CalendarError](err); ok {
		field := bad.Field
		if bad.Index >= 0 {
			field = fmt.Sprintf("%s.%d", field, bad.Index)
		}
		v.add(field, "%s", bad.Message)
	}
	return v.problems
}

// ParsedCalendar is a calendar as the rules use it. It never changes, so tasks share it.
type ParsedCalendar struct {
	Days       *schedule.Calendar // nil if it is unreadable
	Unreadable error
	Digest     string // of its stored text
}

// Parsed is Parse for a calendar that is not stored.
func (c *Calendar) Parsed() *ParsedCalendar {
	days, err := c.Parse()
	return &ParsedCalendar{Days: days, Unreadable: err}
}

// ChangeCalendar replans a task whose calendar was edited. Like Define, it never
// makes a past slot due.
func (t *Task) ChangeCalendar(now Time, calendar *ParsedCalendar) {
	for row := range t.Rows() {
		row.keepGrace()
		row.State.Problem, row.State.Postponed = "", 0
	}
	t.replan(now, func() {
		for row := range t.Rows() {
			row.Calendar = calendar
		}
	})
}

// KeptCalendar is as much of a task's calendar as decides the slots of some span
// of time. A backfill or a run keeps it, so that no later edit changes those slots.
type KeptCalendar struct {
	Calendar
	OnDayOff schedule.OnDayOff `json:"on_day_off,omitempty"`
	// Unreadable stands for a calendar that could not be read.
	Unreadable bool `json:"unreadable,omitempty"`
}

// keepCalendar returns nil for a task without a calendar.
func (t *Task) keepCalendar(from, to Time) *KeptCalendar {
	switch {
	case t.Spec.Calendar == "":
		return nil
	case t.Calendar == nil || t.Calendar.Unreadable != nil:
		return &KeptCalendar{Calendar: Calendar{Name: t.Spec.Calendar}, Unreadable: true}
	}
	return &KeptCalendar{Calendar: Calendar(t.Calendar.Days.Excerpt(from.Std(), to.Std())), OnDayOff: t.Spec.OnDayOff}
}

// slots returns those of a schedule on the calendar, or all of them if k is nil.
func (k *KeptCalendar) slots(expr, zone string) (slots, error) {
	spec := Spec{Schedule: expr, Timezone: zone}
	if k == nil {
		return spec.Timing().slots(nil)
	}
	if k.Unreadable {
		return slots{}, fmt.Errorf("calendar %s is missing or cannot be read; apply it again", Quote(k.Name))
	}
	spec.Calendar, spec.OnDayOff = k.Name, k.OnDayOff
	return spec.Timing().slots(k.Parsed())
}
