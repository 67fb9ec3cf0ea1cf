package schedule

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/adhocore/gronx"
)

// matches is what a term, or a list of them, stands for.
type matches struct {
	values valueSet // of spans only
	days   dayTable // in the two day fields
}

func (m *matches) add(other *matches) {
	for i := range m.values {
		m.values[i] |= other.values[i]
	}
	for i := range m.days {
		m.days[i] |= other.days[i]
	}
}

type itemKey struct {
	field field
	text  string
}

// items makes parsing quick: however many expressions there are, they are made
// of the same few hundred items.
var items memo[itemKey, *matches]

func (f field) match(item string) (*matches, error) {
	if m, ok := items.get(itemKey{f, item}); ok {
		return m, nil
	}
	t, err := f.parseTerm(item)
	if err != nil {
		return nil, err
	}
	m, err := f.evaluate(t)
	if err != nil {
		return nil, err
	}
	items.put(itemKey{f, strings.Clone(item)}, m)
	return m, nil
}

// evaluate asks gronx about every value of the field, once. It is given only
// checked terms and UTC times, for which it is right; its own validation and
// its search for the next time are not, around bad input and clock changes.
func (f field) evaluate(t term) (m *matches, err error) {
	var checker gronx.SegmentChecker
	due := func(segment string, at time.Time) bool {
		checker.SetRef(at)
		ok, checkErr := checker.CheckDue(segment, int(f))
		if checkErr != nil {
			err = fmt.Errorf("evaluate %s: %w", segment, checkErr)
		}
		return ok
	}
	m = &matches{}
	if t.form == span {
		segment := t.segment(0)
		for n := fields[f].low; n <= fields[f].high; n++ {
			if at, bit := f.sample(n); due(segment, at) {
				m.values[bit/64] |= 1 << (bit % 64)
			}
		}
	}
	if f == monthDay || f == weekday {
		for shape, first := range sampleMonths() {
			length := 28 + shape/7
			segment := t.segment(length)
			for day := range length {
				if due(segment, first.AddDate(0, 0, day)) {
					m.days[shape] |= 1 << day
				}
			}
		}
	}
	return m, err
}

// segment writes the term for gronx, in a month of the given length.
func (t term) segment(monthLength int) string {
	switch t.form {
	case lastDay:
		return "L"
	case beforeLastDay: // gronx has no L-n
		if t.low >= monthLength {
			return "31" // only months that lack a 31st are so short
		}
		return strconv.Itoa(monthLength - t.low)
	case lastMonToFri: // gronx has no LW
		return fmt.Sprintf("%dW", monthLength)
	case nearestMonToFri:
		return fmt.Sprintf("%dW", t.low)
	case lastOfWeekday:
		return fmt.Sprintf("%dL", t.low)
	case nthOfWeekday:
		return fmt.Sprintf("%d#%d", t.low, t.step)
	default:
		return fmt.Sprintf("%d-%d/%d", t.low, t.high, t.step)
	}
}

// sample returns a time at which the field reads n, and n's place in a valueSet.
func (f field) sample(n int) (at time.Time, bit int) {
	switch f {
	case year:
		return time.Date(n, 1, 1, 0, 0, 0, 0, time.UTC), n - firstYear
	case month:
		return time.Date(2023, time.Month(n), 1, 0, 0, 0, 0, time.UTC), n
	case monthDay:
		return time.Date(2023, 1, n, 0, 0, 0, 0, time.UTC), n
	case weekday: // 2023 began on a Sunday
		return time.Date(2023, 1, 1+n, 0, 0, 0, 0, time.UTC), n % 7
	default:
		return time.Unix(int64(n*digitSeconds[3-f]), 0).UTC(), n
	}
}

// sampleMonths holds the first day of a month of each shape. All occur within
// 28 years.
var sampleMonths = sync.OnceValue(func() (firsts [len(dayTable{})]time.Time) {
	for m := range 28 * 12 {
		start, shape := monthAt(2001+m/12, time.Month(1+m%12))
		firsts[shape] = time.Unix(start, 0).UTC()
	}
	return firsts
})
