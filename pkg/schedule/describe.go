package schedule

import (
	"fmt"
	"strings"
)

// Describe says the schedule in English: "At 02:30 every day". Times are those
// of its zone, which it does not name.
func (s *Schedule) Describe() string {
	var clauses []string
	offMidnight := false
	for i, e := range s.entries {
		words := e.describe()
		if i > 0 {
			words = "and " + strings.ToLower(words[:1]) + words[1:]
		}
		clauses = append(clauses, words)
		if every, ok := e.(*interval); ok && every.offMidnight() {
			offMidnight = true
		}
	}
	if s.calendar != nil {
		clauses = append(clauses, s.describeCalendar())
	}
	if offMidnight {
		clauses = append(clauses, `add "from" to choose the time`)
	}
	return strings.Join(clauses, "; ")
}

func (s *Schedule) describeCalendar() string {
	if s.onDayOff == Skip {
		return "not on days off in " + s.calendar.title()
	}
	return fmt.Sprintf("a slot on a day off in %s moves to the %s working day", s.calendar.title(), s.onDayOff)
}

// describe words what the fields match, not how they were written: */90 in the
// minute field is "every hour", since that is when it fires.
func (c *cron) describe() string {
	e, _ := parseExpression(c.expr) // it parsed before; keeping it would triple a schedule's size
	times, listed := describeTimes(second.selected(e), minute.selected(e), hour.selected(e))
	dates := describeDates(e)
	if listed && !strings.HasPrefix(dates, "on ") {
		times += " every day"
	}
	return strings.TrimSpace(strings.ToUpper(times[:1]) + times[1:] + " " + dates)
}

// A selection is the values that a field's spans match, in order.
type selection struct {
	field  field
	values []int
}

func (f field) selected(e expression) selection {
	m := selection{field: f}
	low, high := fields[f].low, fields[f].high
	if f == weekday {
		low, high = 1, 7
		if e[f].values.has(1) && !e[f].values.has(6) {
			low, high = 0, 6 // "Sunday to Thursday"
		}
	}
	for n := low; n <= high; n++ {
		if _, bit := f.sample(n); e[f].values.has(bit) {
			m.values = append(m.values, n)
		}
	}
	return m
}

func (m selection) first() int { return m.values[0] }

func (m selection) last() int { return m.values[len(m.values)-1] }

// size is the number of values that the field has.
func (m selection) size() int {
	if m.field == weekday {
		return 7
	}
	return fields[m.field].high - fields[m.field].low + 1
}

func (m selection) all() bool { return len(m.values) == m.size() }

// step returns the distance between evenly spaced values, or else 0.
func (m selection) step() int {
	if len(m.values) < 2 {
		return 0
	}
	step := m.values[1] - m.first()
	for i, value := range m.values {
		if value != m.first()+i*step {
			return 0
		}
	}
	return step
}

// cycles reports whether the values stay evenly spaced when the field wraps.
func (m selection) cycles() bool { return m.step()*len(m.values) == m.size() }

// runs splits the values into stretches of consecutive ones.
func (m selection) runs() (runs [][2]int) {
	for _, value := range m.values {
		if n := len(runs); n > 0 && runs[n-1][1] == value-1 {
			runs[n-1][1] = value
		} else {
			runs = append(runs, [2]int{value, value})
		}
	}
	return runs
}

// words lists the values, with three or more in a row as "1 to 5".
func (m selection) words() (words []string) {
	for _, run := range m.runs() {
		switch low, high := m.field.word(run[0]), m.field.word(run[1]); run[1] - run[0] {
		case 0:
			words = append(words, low)
		case 1:
			words = append(words, low, high)
		default:
			words = append(words, low+" to "+high)
		}
	}
	return words
}

// longestList is the most values that read better listed than as a pattern.
const longestList = 6

// stepped words a long, evenly spaced list as "every 2nd day from the 1st to
// the 31st". For any other it returns "".
func (m selection) stepped(unit, article string) string {
	if m.step() < 2 || len(m.values) <= longestList {
		return ""
	}
	return fmt.Sprintf("every %s %s from %s%s to %[3]s%[5]s",
		ordinal(m.step()), unit, article, m.field.word(m.first()), m.field.word(m.last()))
}

func join(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

func ordinal(n int) string {
	suffix := "th"
	if last := n % 10; last >= 1 && last <= 3 && n/10%10 != 1 {
		suffix = []string{"st", "nd", "rd"}[last-1]
	}
	return fmt.Sprint(n, suffix)
}
