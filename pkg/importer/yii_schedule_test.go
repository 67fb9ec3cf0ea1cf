package importer

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/schedule"
)

func TestYiiSchedulesKeepTheirTimes(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{
		"*/30 0-6/2 1/5 * *": "*/30 0-6/2 1/5 * *",
		"5-55/10 * * * *":    "10-55/10 * * * *",
		"5/10 3/6 * * *":     "*/10 */6 * * *",
		"0 0 1-31/2 * *":     "0 0 2-31/2 * *",
		"0 0 */2 * 1":        "0 0 1-31/2 * 1",
		"0 0 1 * */2":        "0 0 1 * 0-6/2",
		"0 0 1-4/5 * 1":      "0 0 * * 1",
		"1-4/5,7 * * * *":    "7 * * * *",
		"1-4/5 * * * *":      "",
	} {
		if got, understood := translateYiiSchedule(written); got != want || !understood {
			t.Errorf("%q: got %q, %t; want %q", written, got, understood, want)
		}
	}
	refused := []string{"0 3 * * 7", "0 3 * * MON", "@daily", "0 0 3 * * *", "5/10 9-3/2 * * *", "*/0 * * * *"}
	for _, written := range refused {
		if got, understood := translateYiiSchedule(written); got != written || understood {
			t.Errorf("%q: got %q, %t; want it back, not understood", written, got, understood)
		}
	}
}

// randomYiiField returns a field, and which values the old parser took it for.
func randomYiiField(r *rand.Rand, f yiiField) (string, func(int) bool) {
	low := f.low + r.IntN(f.high-f.low+1)
	high, step := low+r.IntN(f.high-low+1), 1+r.IntN(6)
	fromTheStart := func(n int) bool { return (n-f.low)%step == 0 }
	switch r.IntN(5) {
	case 0:
		return fmt.Sprintf("*/%d", step), fromTheStart
	case 1:
		return fmt.Sprintf("%d/%d", low, step), fromTheStart
	case 2:
		multiples := func(n int) bool { return low <= n && n <= high && n%step == 0 }
		return fmt.Sprintf("%d-%d/%d", low, high, step), multiples
	case 3:
		return fmt.Sprintf("%d,%d/%d", high, low, step), func(n int) bool { return n == high || fromTheStart(n) }
	default:
		return "*", func(int) bool { return true }
	}
}

func TestRewrittenDaysAgreeWithAModelOfTheOldParser(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		monthDays, hasMonthDay := randomYiiField(r, yiiFields[2])
		months, hasMonth := randomYiiField(r, yiiFields[3])
		weekdays, hasWeekday := randomYiiField(r, yiiFields[4])
		written := strings.Join([]string{"0 0", monthDays, months, weekdays}, " ")
		expr, _ := translateYiiSchedule(written)
		s, err := schedule.Parse(expr, "")
		for day := time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == 2028; day = day.AddDate(0, 0, 1) {
			want := hasMonth(int(day.Month())) && (monthDays == "*" && weekdays == "*" ||
				monthDays != "*" && hasMonthDay(day.Day()) || weekdays != "*" && hasWeekday(int(day.Weekday())))
			if got := err == nil && s.Count(day.Add(-time.Second), day) == 1; got != want {
				t.Fatalf("%q as %q on %s: fires %t (%v), want %t", written, expr, day, got, err, want)
			}
		}
	}
}
