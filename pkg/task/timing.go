package task

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/schedule"
)

// Timing is the part of a definition that decides its slots. It is comparable.
type Timing struct {
	expr, zone, calendar string
	onDayOff             schedule.OnDayOff
	floor, ceiling       Time // as in slots
	enabled              bool
}

// Timing returns what decides the task's slots, besides its calendar's days.
func (s *Spec) Timing() Timing {
	m := Timing{
		expr: s.Schedule, zone: s.Timezone, calendar: s.Calendar, onDayOff: s.OnDayOff,
		ceiling: Never, enabled: s.IsEnabled(),
	}
	if s.StartsAt != nil {
		m.floor = At(*s.StartsAt) - 1
	}
	if s.EndsAt != nil {
		m.ceiling = At(*s.EndsAt) - 1
	}
	return m
}

// slots fails without the calendar that the timing names, so that no slot falls on a day off.
func (m Timing) slots(calendar *ParsedCalendar) (slots, error) {
	if m.expr == "" {
		return slots{}, nil
	}
	parsed, err := schedule.Parse(m.expr, m.zone)
	switch {
	case err != nil:
		return slots{}, err
	case m.calendar == "":
	case calendar == nil:
		return slots{}, fmt.Errorf("there is no calendar %s; apply a file that has it", Quote(m.calendar))
	case calendar.Unreadable != nil:
		return slots{}, fmt.Errorf("calendar %s: %w", Quote(m.calendar), calendar.Unreadable)
	default:
		parsed = parsed.On(calendar.Days, m.onDayOff)
	}
	return slots{schedule: parsed, floor: m.floor, ceiling: m.ceiling}, nil
}

// Slots returns the first slots after a time, at most count of them.
func (m Timing) Slots(calendar *ParsedCalendar, after Time, count int) ([]time.Time, error) {
	s, err := m.slots(calendar)
	if err != nil || !m.enabled {
		return []time.Time{}, err
	}
	return s.list(after, count), nil
}

// Words says the slots in English, or returns "" if there is no schedule that can
// be read. Its times are those of the task's zone, which it does not name.
func (m Timing) Words() string {
	days, _ := schedule.NewCalendar(schedule.CalendarSpec{Name: m.calendar}) // the words hold only its name
	s, err := m.slots(&ParsedCalendar{Days: days})
	if err != nil || s.schedule == nil {
		return ""
	}
	zone, _ := schedule.Zone(m.zone) // the schedule has loaded it
	stamp := func(t Time) string { return strings.TrimSuffix(t.Std().In(zone).Format(time.DateTime), ":00") }
	words := s.schedule.Describe()
	if s.floor != 0 {
		words += "; not before " + stamp(s.floor+1)
	}
	if s.ceiling != Never {
		words += "; only before " + stamp(s.ceiling+1)
	}
	if !m.enabled {
		words = "Disabled; otherwise " + strings.ToLower(words[:1]) + words[1:]
	}
	return words
}

// WordsWithZone is Words, followed by the zone's name.
func (m Timing) WordsWithZone() string {
	words := m.Words()
	if words == "" {
		return ""
	}
	return words + " (" + cmp.Or(m.zone, "UTC") + ")"
}

// CheckCalendar returns an error if there would be a slot after now, but the calendar leaves none.
func (m Timing) CheckCalendar(calendar *ParsedCalendar, now Time) error {
	s, err := m.slots(calendar)
	if err != nil || s.schedule == nil || s.next(now) != 0 {
		return err
	}
	plain := m
	plain.calendar = ""
	if all, _ := plain.slots(nil); all.next(now) == 0 {
		return nil
	}
	if err := s.schedule.CheckCalendar(max(now, s.floor).Std()); err != nil {
		return err
	}
	return fmt.Errorf("calendar %s leaves no slot before ends_at; change the schedule, on_day_off or ends_at", m.calendar)
}
