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
