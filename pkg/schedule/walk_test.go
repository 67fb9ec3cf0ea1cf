package schedule

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var walkCases = flag.Int("walk-cases", 420, "random schedules to check against the day-by-day reference")

const oneDay = 24 * time.Hour

// A reference works out slots around a clock change with nothing but package
// time. Its wall-clock readings and dates are times in UTC.
type reference struct {
	location    *time.Location
	first, last time.Time // the dates whose slots it lists
	// shown lists when the clocks show each minute, and madeUp when a skipped one runs.
	shown  map[int64][]int64
	madeUp map[int64]int64

	off      map[time.Time]bool
	onDayOff OnDayOff
	slots    []int64
}

func wallOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

func newReference(change time.Time) *reference {
	date := wallOf(change).Truncate(oneDay)
	ref := &reference{
		location: change.Location(), first: date.Add(-10 * oneDay), last: date.Add(10 * oneDay),
		shown: map[int64][]int64{}, madeUp: map[int64]int64{},
	}
	previous := wallOf(change.Add(-13 * oneDay)).Unix()
	for now := change.Add(-13 * oneDay); now.Before(change.Add(13 * oneDay)); now = now.Add(time.Minute) {
		wall := wallOf(now).Unix()
		for skipped := previous + 60; skipped < wall; skipped += 60 {
			ref.madeUp[skipped] = now.Unix()
		}
		ref.shown[wall] = append(ref.shown[wall], now.Unix())
		previous = wall
	}
	return ref
}

// instants returns when a wall-clock time runs.
func (ref *reference) instants(wall time.Time, fixed bool) (instants []int64) {
	second := int64(wall.Second())
	minute := wall.Unix() - second
	for _, shown := range ref.shown[minute] {
		instants = append(instants, shown+second)
	}
	switch {
	case !fixed:
		return instants
	case len(instants) > 0:
		return instants[:1]
	default:
		return []int64{ref.madeUp[minute]}
	}
}

// move returns the same time of day on the date that the calendar gives it.
func (ref *reference) move(wall time.Time) (time.Time, bool) {
	for ref.off[wall.Truncate(oneDay)] {
		switch ref.onDayOff {
		case Previous:
			wall = wall.Add(-oneDay)
		case Next:
			wall = wall.Add(oneDay)
		default:
			return wall, false
		}
	}
	return wall, true
}

func (ref *reference) addWall(wall time.Time, fixed bool) {
	if moved, ok := ref.move(wall); ok {
		ref.slots = append(ref.slots, ref.instants(moved, fixed)...)
	}
}

func (ref *reference) addInstant(at int64) {
	wall := wallOf(time.Unix(at, 0).In(ref.location))
	if ref.off[wall.Truncate(oneDay)] {
		ref.addWall(wall, true)
	} else {
		ref.slots = append(ref.slots, at)
	}
}

// randomCalendar keeps the dates at both ends working, so that no slot moves in from outside.
func (ref *reference) randomCalendar(r *rand.Rand) CalendarSpec {
	spec := CalendarSpec{Weekend: [][]string{{"sat", "sun"}, {"fri", "sat"}, {"mon"}, {}}[r.IntN(4)]}
	holidayEnd := time.Time{}
	for date := ref.first; !date.After(ref.last); date = date.Add(oneDay) {
		text := date.Format(time.DateOnly)
		switch {
		case date.Before(holidayEnd):
			ref.off[date] = true
		case date.Before(ref.first.Add(3*oneDay)) || date.After(ref.last.Add(-3*oneDay)) || r.IntN(5) == 0:
			spec.Workdays = append(spec.Workdays, text)
		case r.IntN(5) == 0 && date.Before(ref.last.Add(-4*oneDay)):
			last := date.AddDate(0, 0, r.IntN(3))
			spec.Holidays = append(spec.Holidays, text+".."+last.Format(time.DateOnly))
			holidayEnd = last.Add(oneDay)
			ref.off[date] = true
		default:
			ref.off[date] = slices.Contains(spec.Weekend, strings.ToLower(date.Format("Mon")))
		}
	}
	return spec
}

func (ref *reference) addRandomCron(r *rand.Rand, change time.Time) string {
	all := func(low, high int) modelField {
		f := modelField{"*", map[int]bool{}}
		for n := low; n <= high; n++ {
			f.values[n] = true
		}
		return f
	}
	m := model{
		second: modelField{"0", map[int]bool{0: true}}, minute: randomField(r, 0, 59, 30*r.IntN(3)),
		hour: randomField(r, 0, 23, change.Add(-time.Second).Hour()), month: all(1, 12),
		monthDay: all(1, 31), weekday: randomField(r, 0, 6, int(change.Weekday())),
	}
	if r.IntN(3) == 0 {
		m.second = modelField{"7,59", map[int]bool{7: true, 59: true}}
	}
	if r.IntN(3) == 0 {
		m.monthDay = randomField(r, 1, 31, change.Day())
	}
	for wall := ref.first; wall.Before(ref.last); wall = wall.Add(time.Minute) {
		if !m.hour.values[wall.Hour()] {
			wall = wall.Add(59 * time.Minute)
		} else if m.matches(wall) {
			for second := range m.second.values {
				ref.addWall(wall.Add(time.Duration(second)*time.Second), !m.minute.starred() && !m.hour.starred())
			}
		}
	}
	return strings.Join([]string{m.second.text, m.minute.text, m.hour.text, m.monthDay.text, "*", m.weekday.text}, " ")
}

func (ref *reference) addRandomEntry(r *rand.Rand, change time.Time) string {
	const anchorLayout = "2006-01-02T15:04:05"
	// Often at a time of day that the clocks skip or repeat.
	anchor := wallOf(change.Add(-time.Second)).AddDate(0, 0, r.IntN(11)-8)
	anchor = anchor.Add(time.Duration(r.IntN(3*3600)-5400) * time.Second)
	step := []int64{45, 600, 420, 1800, 3600, 5400, 7001, 6 * 3600, 25 * 3600, 36 * 3600}[r.IntN(10)]
	switch r.IntN(7) {
	case 0:
		step = []int64{step, secondsPerDay, 2 * secondsPerDay}[r.IntN(3)]
		for at := ref.first.Unix() / step * step; at < ref.last.Unix(); at += step {
			ref.addInstant(at)
		}
		return fmt.Sprintf("@every %ds", step)
	case 1:
		for at := ref.instants(anchor, true)[0]; at < ref.last.Unix(); at += step {
			ref.addInstant(at)
		}
		return fmt.Sprintf("@every %ds from %s", step, anchor.Format(anchorLayout))
	case 2:
		days := 1 + r.IntN(3)
		for wall := anchor; wall.Before(ref.last); wall = wall.AddDate(0, 0, days) {
			ref.addWall(wall, true)
		}
		return fmt.Sprintf("@every %dd from %s", days, anchor.Format(anchorLayout))
	case 3:
		at := change.Add(time.Duration(r.IntN(97)-48) * time.Hour / 2)
		ref.addInstant(at.Unix())
		return "@at " + at.Format(time.RFC3339)
	default:
		return ref.addRandomCron(r, change)
	}
}

func TestListsCalendarsAndAnchorsAgreeWithADayByDayReference(t *testing.T) {
	t.Parallel()
	var changes []time.Time
	for _, c := range [][2]string{
		{"Europe/Berlin", "2027-01-01"}, {"Europe/Berlin", "2028-07-01"},
		{"America/New_York", "2029-01-01"}, {"America/New_York", "2027-07-01"},
		{"America/Santiago", "2027-01-01"}, {"America/Santiago", "2027-07-01"}, // at midnight
		{"Africa/Cairo", "2027-01-01"}, {"Africa/Cairo", "2027-07-01"}, // on a working day
		{"Australia/Lord_Howe", "2027-01-01"}, {"Australia/Lord_Howe", "2027-07-01"}, // by half an hour
		{"America/Nuuk", "2027-01-01"},     // skips a day's last hour
		{"America/St_Johns", "2006-07-01"}, // went back from 00:01 into the day before
		{"Pacific/Apia", "2011-11-01"},     // skipped a whole day
		{"Asia/Kathmandu", "1985-01-01"},
	} {
		_, change := instant(t, c[1]+"T00:00:00Z").In(mustParse(t, "@daily", c[0]).zone.location).ZoneBounds()
		changes = append(changes, change)
	}
	for i, change := range changes {
		r := rand.New(rand.NewPCG(13, uint64(i)))
		ref := newReference(change)
		for range *walkCases / len(changes) {
			checkRandomSchedule(t, r, ref, change)
		}
	}
}

func checkRandomSchedule(t *testing.T, r *rand.Rand, ref *reference, change time.Time) {
	ref.off, ref.slots = map[time.Time]bool{}, nil
	ref.onDayOff = []OnDayOff{Skip, Previous, Next}[r.IntN(3)]
	var spec CalendarSpec
	var calendar *Calendar
	if r.IntN(4) > 0 {
		spec = ref.randomCalendar(r)
		calendar = mustCalendar(t, spec)
	}
	var entries []string
	for range 1 + r.IntN(3) {
		entries = append(entries, ref.addRandomEntry(r, change))
	}
	expr := strings.Join(entries, "; ")
	s := mustParse(t, expr, ref.location.String()).On(calendar, ref.onDayOff)
	slices.Sort(ref.slots)
	slots := slices.Compact(ref.slots)

	pick := func() int64 {
		reach := []int64{2, 2 * 3600, secondsPerDay, 7 * secondsPerDay}[r.IntN(4)]
		at := change.Unix() + r.Int64N(2*reach) - reach
		// Half the time, stand on a slot or just before it.
		if i, _ := slices.BinarySearch(slots, at); r.IntN(2) == 0 && i < len(slots) && slots[i] < at+3600 {
			return slots[i] - r.Int64N(2)
		}
		return at
	}
	end := change.Add(8 * oneDay)
	known, _ := slices.BinarySearch(slots, end.Unix())
	for range 20 {
		a, b := pick(), pick()
		if problem := compare(s, slots[:known], min(a, b), max(a, b), end); problem != "" {
			t.Fatalf("%q in %s, %s on %+v, from %s to %s: %s",
				expr, ref.location, ref.onDayOff, spec, s.zone.time(min(a, b)), s.zone.time(max(a, b)), problem)
		}
	}
}

func TestCountsAYearOfDenseListsAndCalendars(t *testing.T) {
	t.Parallel()
	after, until := instant(t, "2026-12-31T22:59:59Z"), instant(t, "2027-12-31T22:59:59Z")
	multiples := func(n int64) int64 { return until.Unix()/n - after.Unix()/n }
	weekdays := mustCalendar(t, CalendarSpec{})
	for _, c := range []struct {
		expr     string
		calendar *Calendar
		want     int64
	}{
		{"* * * * * *; @every 1s; @daily", nil, 365 * secondsPerDay},
		{"*/2 * * * * *; */3 * * * * *", nil, 365 * secondsPerDay * 4 / 6},
		{"@every 7s; @every 11s", nil, multiples(7) + multiples(11) - multiples(77)},
		{"*/2 * * * * *; @every 7s", nil, multiples(2) + multiples(7) - multiples(14)},
		{"* * * * * *", weekdays, 261 * secondsPerDay},
		{"@every 1s", weekdays, 261 * secondsPerDay},
	} {
		s := mustParse(t, c.expr, "Europe/Berlin").On(c.calendar, Next)
		if got := s.Count(after, until); got != c.want {
			t.Errorf("%q: %d slots, want %d", c.expr, got, c.want)
		}
	}
}

func BenchmarkWalk(b *testing.B) {
	after := instant(b, "2027-01-15T12:34:56Z")
	until := after.AddDate(1, 0, 0)
	calendar := mustCalendar(b, china)
	for _, c := range []struct {
		expr     string
		calendar *Calendar
	}{
		{"0 9 L * *; 0 9 15 * *", nil},
		{"@every 3d from 2027-01-02T15:00", nil},
		{"*/2 * * * * *; */3 * * * * *", nil},
		{"@every 7s; @every 11s; */2 * * * * *", nil},
		{"0 9 L * *", calendar},
		{"* * * * * *", calendar},
		{"@every 1s", calendar},
	} {
		s := mustParse(b, c.expr, "Europe/Berlin").On(c.calendar, Previous)
		name := fmt.Sprintf("%s calendar=%t", strings.ReplaceAll(c.expr, "/", "÷"), c.calendar != nil)
		b.Run("Next "+name, func(b *testing.B) {
			for b.Loop() {
				s.Next(after)
			}
		})
		b.Run("Year "+name, func(b *testing.B) {
			for b.Loop() {
				s.Count(after, until)
				s.Last(after, until)
			}
		})
	}
}
