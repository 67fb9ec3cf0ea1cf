package schedule

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestExcerptHasTheSlotsOfItsCalendar(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	first := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	date := func(day int) string { return first.AddDate(0, 0, day).Format(time.DateOnly) }
	for range 300 {
		spec := CalendarSpec{Weekend: [][]string{nil, {}, {"fri"}}[random.IntN(3)]}
		for day := 0; day < 300; day += 15 {
			spec.Holidays = append(spec.Holidays, date(day+1)+".."+date(day+1+random.IntN(14-random.IntN(2))))
		}
		for day := 300; day < 365; day += 1 + random.IntN(5) {
			spec.Workdays = append(spec.Workdays, date(day))
		}
		from := first.Add(time.Duration(random.IntN(365*24)) * time.Hour)
		to := from.Add(time.Duration(random.IntN(20*24)) * time.Hour)
		whole, err := NewCalendar(spec)
		if err != nil {
			t.Fatal(err)
		}
		part, err := NewCalendar(whole.Excerpt(from, to))
		if err != nil {
			t.Fatal(err)
		}
		zone := []string{"Pacific/Kiritimati", "Pacific/Pago_Pago"}[random.IntN(2)]
		s, err := Parse("@every 7h1s", zone)
		if err != nil {
			t.Fatal(err)
		}
		for _, rule := range []OnDayOff{Skip, Previous, Next} {
			got, want := s.On(part, rule).Count(from, to), s.On(whole, rule).Count(from, to)
			if got != want {
				t.Fatalf("%s in %s from %v to %v: got %d slots, want %d", rule, zone, from, to, got, want)
			}
		}
	}
}
