package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A field is a position in a seven-field expression, as gronx numbers them.
type field int

const (
	second field = iota
	minute
	hour
	monthDay
	month
	weekday
	year
)

var fields = [...]struct {
	name      string
	low, high int
	want      string
}{
	second:   {"second", 0, 59, "0 to 59"},
	minute:   {"minute", 0, 59, "0 to 59"},
	hour:     {"hour", 0, 23, "0 to 23"},
	monthDay: {"day of month", 1, 31, "1 to 31, L, LW or a form like L-2 or 15W"},
	month:    {"month", 1, 12, "1 to 12 or JAN to DEC"},
	weekday:  {"day of week", 0, 7, "0 to 7 (both are Sunday), SUN to SAT, or a form like 5L or 1#2"},
	year:     {"year", firstYear, lastYear, "1970 to 2199"},
}

// A column is a parsed field: the union of its terms.
type column struct {
	text    string
	starred bool // it starts with * or ?
	matches
}

// A term is one item of a field's list.
type term struct {
	form      form
	low, high int
	step      int // of a span; for nthOfWeekday, which one
}

type form int

const (
	span            form = iota // 5, 1-5, */2, 1-9/2, 5/10
	lastDay                     // L
	beforeLastDay               // L-2
	lastMonToFri                // LW
	nearestMonToFri             // 15W
	lastOfWeekday               // 5L
	nthOfWeekday                // 1#2
)

func (f field) parse(text string) (column, error) {
	c := column{text: text, starred: text[0] == '*' || text[0] == '?'}
	for item := range strings.SplitSeq(text, ",") {
		m, err := f.match(item)
		if err != nil {
			return c, fmt.Errorf("%s %q: %w", fields[f].name, text, err)
		}
		c.add(m)
	}
	return c, nil
}

func (f field) parseTerm(item string) (t term, err error) {
	item = strings.ToUpper(item)
	day, nth, numbered := strings.Cut(item, "#")
	switch {
	case item == "":
		return t, errors.New("the list has an empty item; remove the extra comma, and put no space after one")
	case item == "?" && (f == monthDay || f == weekday):
		return f.parseSpan("*")
	case f == monthDay && item == "L":
		t.form = lastDay
	case f == monthDay && strings.HasPrefix(item, "L-"):
		days, ok := number(item[len("L-"):])
		if !ok || days > 30 {
			return t, errors.New("after L- comes a number of days up to 30; " +
				"write one such as L-2 for two days before the month's last")
		}
		t.form, t.low = beforeLastDay, days
	case f == monthDay && item == "LW":
		t.form = lastMonToFri
	case f == monthDay && len(item) > 1 && strings.HasSuffix(item, "W"):
		t.form = nearestMonToFri
		t.low, err = f.parseValue(item[:len(item)-1])
	case f == weekday && numbered:
		t.form = nthOfWeekday
		t.step, _ = number(nth)
		if t.step < 1 || t.step > 5 {
			return t, errors.New("a weekday comes at most 5 times a month; " +
				"write 1 to 5 after #, such as 1#2 for the second Monday")
		}
		t.low, err = f.parseValue(day)
	case f == weekday && len(item) > 1 && strings.HasSuffix(item, "L"):
		t.form = lastOfWeekday
		t.low, err = f.parseValue(item[:len(item)-1])
	default:
		return f.parseSpan(item)
	}
	return t, err
}

func (f field) parseSpan(item string) (t term, err error) {
	t = term{low: fields[f].low, high: fields[f].high, step: 1}
	if f == weekday {
		t.high = int(time.Saturday) // an open range does not reach Sunday twice
	}
	bounds, step, stepped := strings.Cut(item, "/")
	if stepped {
		t.step, _ = number(step)
		if t.step < 1 {
			return t, errors.New("the step after / is not a number from 1 to 9999; write one such as */5")
		}
	}
	if bounds == "*" {
		return t, nil
	}
	low, high, ranged := strings.Cut(bounds, "-")
	t.low, err = f.parseValue(low)
	if err != nil {
		return t, err
	}
	switch {
	case ranged:
		t.high, err = f.parseValue(high)
		if err != nil {
			return t, err
		}
	case !stepped:
		t.high = t.low
	}
	// Sunday is both ends of the week: MON-SUN and 7-3 run forwards.
	if f == weekday && t.low > t.high {
		if t.low == 7 {
			t.low = 0
		} else if strings.HasPrefix(high, "SUN") {
			t.high = 7
		}
	}
	if t.low <= t.high {
		return t, nil
	}
	if f == year {
		return t, fmt.Errorf("the range %s runs backwards; write %d-%d", bounds, t.high, t.low)
	}
	_, numeric := number(low)
	return t, fmt.Errorf("the range %s wraps around, which Quartz allows and cron does not; write %s",
		bounds, f.unwrap(t, !numeric))
}

// unwrap spells a range that runs past the field's end as a list: 22-2 is 22-23,0-2.
func (f field) unwrap(t term, named bool) string {
	low, size := fields[f].low, selection{field: f}.size()
	wrapped := selection{field: f}
	for n := t.low; n <= t.high+size; n += t.step {
		wrapped.values = append(wrapped.values, low+(n-low)%size)
	}
	spell := strconv.Itoa
	if named {
		spell = f.abbreviation
	}
	var list []string
	for _, run := range wrapped.runs() {
		item := spell(run[0])
		if run[1] > run[0] {
			item += "-" + spell(run[1])
		}
		list = append(list, item)
	}
	return strings.Join(list, ",")
}

// abbreviation returns a month or a day of week as expressions name it: "MAR", "FRI".
func (f field) abbreviation(n int) string { return strings.ToUpper(f.word(n)[:3]) }

func (f field) parseValue(text string) (int, error) {
	info := fields[f]
	if text == "" {
		return 0, fmt.Errorf("a value is missing; write %s, with ranges like 1-5 and steps like */5", info.want)
	}
	if n, ok := number(text); ok {
		if n < info.low || n > info.high {
			return 0, fmt.Errorf("%d is out of range; write %s", n, info.want)
		}
		return n, nil
	}
	if f == month || f == weekday {
		for n := info.low; n <= info.high; n++ {
			if name := f.word(n); strings.EqualFold(text, name) || strings.EqualFold(text, name[:3]) {
				return n, nil
			}
		}
	}
	return 0, fmt.Errorf("%q is not a value of this field; write %s", text, info.want)
}

// word returns a value as people say it: "March", "Friday", "21st".
func (f field) word(n int) string {
	switch f {
	case month:
		return time.Month(n).String()
	case weekday:
		return time.Weekday(n % 7).String()
	case monthDay:
		return ordinal(n)
	default:
		return strconv.Itoa(n)
	}
}

// number reads 0 to 9999, with no sign.
func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || n > 9999 {
		return 0, false
	}
	return int(n), true
}
