package schedule

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

var china = CalendarSpec{
	Name:     "cn",
	Holidays: []string{"2027-01-01", "2027-02-05..2027-02-12", "2027-02-08", "2027-04-30"},
	Workdays: []string{"2027-02-20"},
	Until:    "2027-12-31",
}

func mustCalendar(t testing.TB, spec CalendarSpec) *Calendar {
	t.Helper()
	c, err := NewCalendar(spec)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestSlotsOnACalendar(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		expr        string
		onDayOff    OnDayOff
		after, want string
	}{
		{"0 7 * * *", Skip, "2027-02-03", "02-04T07:00,02-15T07:00,02-16T07:00"},
		{"0 7 * * *", Skip, "2027-02-18", "02-19T07:00,02-20T07:00,02-22T07:00"},
		{"0 7 * * *", Next, "2027-02-03", "02-04T07:00,02-15T07:00,02-16T07:00"},
		{"0 9 L * *", Previous, "2027-02-01", "02-26T09:00,03-31T09:00,04-29T09:00"},
		{"0 9 L * *", Next, "2027-02-01", "03-01T09:00,03-31T09:00,05-03T09:00"},
		{"0 9 6 2 *; 0 10 7 2 *; 0 9 8 2 *; 0 9 1 3 *", Next, "2027-02-01", "02-15T09:00,02-15T10:00,03-01T09:00"},
		{"@at 2027-02-06T01:00:00Z", Previous, "2027-02-01", "02-04T09:00"},
		{"@every 14d from 2027-01-01T09:00", Previous, "2026-12-01", "2026-12-31T09:00,01-15T09:00,01-29T09:00"},
		// Past until, the weekend goes on.
		{"0 7 * * *", Skip, "2027-12-30", "12-31T07:00,2028-01-03T07:00,2028-01-04T07:00"},
	} {
		s := mustParse(t, c.expr, "Asia/Shanghai").On(mustCalendar(t, china), c.onDayOff)
		got := nextThree(s, instant(t, c.after+"T12:00:00+08:00"))
		got = strings.NewReplacer("2027-", "", ":00+08:00", "").Replace(got)
		if got != c.want {
			t.Errorf("%q with %s:\n got %s\nwant %s", c.expr, c.onDayOff, got, c.want)
		}
	}
}

func TestSlotMovesAtMostAYear(t *testing.T) {
	t.Parallel()
	calendar := mustCalendar(t, CalendarSpec{Holidays: []string{"2027-01-01..2029-12-31"}})
	for expr, want := range map[string]bool{"@at 2028-01-01T09:00:00Z": true, "@at 2028-01-02T09:00:00Z": false} {
		at, ok := mustParse(t, expr, "").On(calendar, Previous).OneOff()
		if ok != want || ok && !at.Equal(instant(t, "2026-12-31T09:00:00Z")) {
			t.Errorf("%q: got %s, %t", expr, at, ok)
		}
	}
}

func TestBadCalendarsNameTheItemAndTheFix(t *testing.T) {
	t.Parallel()
	list := strings.Fields
	for _, c := range []struct {
		spec  CalendarSpec
		field string
		index int
		want  string
	}{
		{CalendarSpec{Weekend: list("sat sunn")}, "weekend", 1, `"sunn" is not the name of a day; write mon`},
		{CalendarSpec{Weekend: list("6")}, "weekend", 0, "not the name of a day"},
		{CalendarSpec{Weekend: list("Sunday SUN")}, "weekend", 1, "Sunday is listed twice"},
		{CalendarSpec{Weekend: list("mon tue wed thu fri sat sun")}, "weekend", -1, "no working day"},
		{CalendarSpec{Holidays: list("1970-01-01..2199-12-31")}, "holidays", -1, "no working day"},
		{CalendarSpec{Holidays: list("2027-01-01 2027-02-29")}, "holidays", 1, `"2027-02-29" is not a date`},
		{CalendarSpec{Holidays: list("0227-01-01")}, "holidays", 0, "from 1970 to 2199"},
		{CalendarSpec{Holidays: list("2027-01-01..05")}, "holidays", 0, `range from 2027-01-01: "05" is not`},
		{CalendarSpec{Holidays: list(strings.Repeat("9", 1<<20))}, "holidays", 0, "is not a date"},
		{CalendarSpec{Workdays: list("2027-02-12..2027-02-05")}, "workdays", 0, "write 2027-02-05..2027-02-12"},
		{
			CalendarSpec{Holidays: china.Holidays, Workdays: list("2027-02-20 2027-02-10..2027-02-14")},
			"workdays", 1, "2027-02-10 is both a holiday and a workday",
		},
		{CalendarSpec{Until: "2027"}, "until", -1, "write one like 2027-01-31"},
		{CalendarSpec{Holidays: slices.Repeat(list("2027-01-01"), 5001)}, "holidays", -1, "limit is 5000"},
	} {
		_, err := NewCalendar(c.spec)
		got, ok := errors.AsType[*CalendarError](err)
		if !ok || got.Field != c.field || got.Index != c.index || !strings.Contains(got.Message, c.want) ||
			len(got.Message) > 200 {
			t.Errorf("got %#.300v, want %s[%d]: %s", err, c.field, c.index, c.want)
		}
	}
}

func TestEmptyWeekendIsNotTheDefaultOne(t *testing.T) {
	t.Parallel()
	daily, after := mustParse(t, "@daily", ""), instant(t, "2027-01-01T12:00:00Z")
	for want, weekend := range map[int64][]string{5: nil, 7: {}, 6: {"Friday"}} {
		s := daily.On(mustCalendar(t, CalendarSpec{Weekend: weekend}), Skip)
		if got := s.Count(after, after.AddDate(0, 0, 7)); got != want {
			t.Errorf("weekend %#v: %d slots a week, want %d", weekend, got, want)
		}
	}
}

func TestCalendarThatLeavesNoSlot(t *testing.T) {
	t.Parallel()
	now := instant(t, "2027-03-01T00:00:00Z")
	for _, c := range []struct {
		expr     string
		onDayOff OnDayOff
		refused  bool
	}{
		{"0 9 * * SAT", Skip, true}, // its one worked Saturday is past
		{"0 9 * * SAT", Next, false},
		{"0 9 * * SAT; 0 9 * * MON", Skip, false},
		{"@every 7d from 2027-03-07", Skip, true},
		{"@at 2027-04-30T09:00:00+08:00", Skip, true},
		{"@at 2027-01-01T09:00:00+08:00", Skip, false}, // it is over with or without the calendar
	} {
		err := mustParse(t, c.expr, "Asia/Shanghai").On(mustCalendar(t, china), c.onDayOff).CheckCalendar(now)
		if errors.Is(err, ErrNeverFires) != c.refused {
			t.Errorf("%q with %s: got %v", c.expr, c.onDayOff, err)
		}
	}
}

func TestUntil(t *testing.T) {
	t.Parallel()
	if got, ok := mustCalendar(t, china).Until(); !ok || got.Format(time.DateOnly) != china.Until {
		t.Errorf("got %s, %t", got, ok)
	}
	if got, ok := mustCalendar(t, CalendarSpec{}).Until(); ok {
		t.Errorf("a calendar without until ends on %s", got)
	}
}

func TestParseOnDayOff(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]OnDayOff{"": Skip, "previous": Previous, "next": Next, "before": ""} {
		if got, err := ParseOnDayOff(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func BenchmarkReuseOnACalendar(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		s, _ := Parse("0 9 L * *", "Asia/Shanghai")
		calendar, _ := NewCalendar(china)
		s.On(calendar, Previous)
	}
}

func BenchmarkCalendarThatLeavesNoSlot(b *testing.B) {
	s, now := mustParse(b, "0 9 * * SUN", "Europe/Berlin"), instant(b, "2027-03-01T00:00:00Z")
	s = s.On(mustCalendar(b, china), Skip)
	for b.Loop() {
		if s.CheckCalendar(now) == nil {
			b.Fatal("it has a slot")
		}
	}
}
