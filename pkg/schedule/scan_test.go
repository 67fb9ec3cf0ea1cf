package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// A modelField is a random field and, worked out apart from the parser, what it matches.
type modelField struct {
	text   string
	values map[int]bool
}

func (f modelField) starred() bool { return f.text[0] == '*' }

// randomField favours the value near, so that slots fall around a clock change.
func randomField(r *rand.Rand, low, high, near int) modelField {
	f := modelField{values: map[int]bool{}}
	var items []string
	for range 1 + r.IntN(2) {
		from, to, step := low, high, 1+r.IntN(1+high/3)
		switch r.IntN(5) {
		case 0:
			step = 1
			items = append(items, "*")
		case 1:
			items = append(items, fmt.Sprintf("*/%d", step))
		case 2:
			from = low + r.IntN(high-low+1)
			to = from + r.IntN(high-from+1)
			items = append(items, fmt.Sprintf("%d-%d/%d", from, to, step))
		default:
			from = min(max(near+r.IntN(3)-1, low), high)
			to = from
			items = append(items, fmt.Sprint(from))
		}
		for n := from; n <= to; n += step {
			f.values[n] = true
		}
	}
	f.text = strings.Join(items, ",")
	return f
}

type model struct{ second, minute, hour, monthDay, month, weekday modelField }

func (m *model) matches(wall time.Time) bool {
	if !m.minute.values[wall.Minute()] || !m.hour.values[wall.Hour()] || !m.month.values[int(wall.Month())] {
		return false
	}
	byDate, byWeekday := m.monthDay.values[wall.Day()], m.weekday.values[int(wall.Weekday())]
	if m.monthDay.starred() || m.weekday.starred() {
		return byDate && byWeekday
	}
	return byDate || byWeekday
}

// scan finds slots as a cron daemon does: it wakes every minute and reads the clock.
func (m *model) scan(from, to time.Time) (slots []int64) {
	fixed := !m.minute.starred() && !m.hour.starred()
	var latest time.Time // the furthest that the clock has read
	for now := from; now.Before(to); now = now.Add(time.Minute) {
		_, offset := now.Zone()
		wall := now.UTC().Add(time.Duration(offset) * time.Second)
		madeUp := false
		if fixed && !latest.IsZero() {
			if !wall.After(latest) {
				continue
			}
			for skipped := latest.Add(time.Minute); skipped.Before(wall); skipped = skipped.Add(time.Minute) {
				madeUp = madeUp || m.matches(skipped)
			}
		}
		latest = wall
		if matches := m.matches(wall); matches || madeUp {
			for s := range 60 {
				if s == 0 && madeUp || matches && m.second.values[s] {
					slots = append(slots, now.Unix()+int64(s))
				}
			}
		}
	}
	return slots
}

func TestAgreesWithAScanAcrossClockChanges(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	names := []string{
		"Europe/Berlin", "America/New_York", "America/Santiago", "Africa/Cairo", "Africa/Casablanca",
		"Australia/Lord_Howe", "Antarctica/Troll", "America/Nuuk", "Pacific/Apia", "Asia/Kathmandu",
	}
	const margin = 36 * time.Hour
	for i := 0; i < 1500; i++ {
		name := names[i%len(names)]
		location, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		_, change := time.Date(1980+r.IntN(80), time.Month(1+r.IntN(12)), 15, 0, 0, 0, 0, location).ZoneBounds()
		if name == "Pacific/Apia" || change.IsZero() || change.Unix()%60 != 0 {
			change = time.Date(2011, 12, 30, 10, 0, 0, 0, time.UTC).In(location) // Samoa skipped a whole day
		}
		before := change.Add(-time.Second)
		m := model{
			randomField(r, 0, 59, 0), randomField(r, 0, 59, 30*r.IntN(3)), randomField(r, 0, 23, before.Hour()),
			randomField(r, 1, 31, change.Day()), randomField(r, 1, 12, int(change.Month())),
			randomField(r, 0, 6, int(change.Weekday())),
		}
		expr := strings.Join([]string{
			m.second.text, m.minute.text, m.hour.text, m.monthDay.text, m.month.text, m.weekday.text,
		}, " ")
		s, err := Parse(expr, name)
		slots := m.scan(change.Add(-margin), change.Add(margin))
		if err != nil {
			if len(slots) > 0 {
				t.Fatalf("%q has slots in %s, but: %v", expr, name, err)
			}
			continue
		}
		pick := func() int64 {
			reach := []int64{2, 2 * 3600, 24 * 3600}[r.IntN(3)]
			return change.Unix() + r.Int64N(2*reach) - reach
		}
		for range 20 {
			a, b := pick(), pick()
			if problem := compare(s, slots, min(a, b), max(a, b), change.Add(margin)); problem != "" {
				t.Fatalf("%q in %s from %s to %s: %s",
					expr, name, s.zone.time(min(a, b)), s.zone.time(max(a, b)), problem)
			}
		}
	}
}

func compare(s *Schedule, slots []int64, after, until int64, scanEnd time.Time) string {
	first, _ := slices.BinarySearch(slots, after+1)
	end, _ := slices.BinarySearch(slots, until+1)
	from, to := time.Unix(after, 999), time.Unix(until, 0)

	next, ok := s.Next(from)
	if first < len(slots) && next.Unix() != slots[first] || first == len(slots) && ok && next.Before(scanEnd) {
		return fmt.Sprint("wrong next slot ", next)
	}
	if count := s.Count(from, to); count != int64(end-first) {
		return fmt.Sprint(count, " slots, want ", end-first)
	}
	if last, ok := s.Last(from, to); ok != (end > first) || ok && last.Unix() != slots[end-1] {
		return fmt.Sprint("wrong last slot ", last)
	}
	return ""
}
