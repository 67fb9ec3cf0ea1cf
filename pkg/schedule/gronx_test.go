package schedule

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/adhocore/gronx"
)

// gronx's IsDue is right in UTC, so every slot must be due and every other
// moment must not. Its search for the next time is not, and is left out.
func TestAgreesWithGronxInUTC(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	checker := gronx.New()
	for range 150 {
		words := randomGronxFields(r)
		expr := strings.Join(words, " ")
		s, err := Parse(expr, "UTC")
		if errors.Is(err, ErrNeverFires) {
			continue
		}
		if err != nil {
			t.Fatalf("%q: %v", expr, err)
		}
		slot, ok := s.Next(time.Date(2024+r.IntN(8), 1, 1+r.IntN(365), 0, 0, 0, 0, time.UTC))
		if !ok {
			t.Fatalf("%q has no slot", expr)
		}
		// From a slot, vary each field in turn through all its values.
		for unit, count := range map[time.Duration]int{time.Second: 60, time.Minute: 60, time.Hour: 24, oneDay: 400} {
			for n := range count {
				at := slot.Add(time.Duration(n) * unit)
				due, err := checker.IsDue(expr, at)
				next, _ := s.Next(at.Add(-time.Second))
				if err != nil || due != next.Equal(at) {
					t.Fatalf("%q at %s: gronx says %t, %v; our next slot is %s", expr, at, due, err, next)
				}
			}
		}
	}
}

func randomGronxFields(r *rand.Rand) []string {
	words := make([]string, len(fields))
	for f := range year {
		high := fields[f].high
		if f == weekday {
			high = 6
		}
		words[f] = randomField(r, fields[f].low, high, r.IntN(high+1)).text
	}
	// Debian's cron takes any field that starts with * as unrestricted; gronx misses "*,".
	if strings.HasPrefix(words[weekday], "*,") {
		words[weekday] = "*"
	}
	words[year] = []string{"*", "2024-2100", "2024-2100/2"}[r.IntN(3)]
	switch r.IntN(8) {
	case 0:
		words[monthDay] = "L"
	case 1:
		words[monthDay] = fmt.Sprintf("%dW", 1+r.IntN(31))
	case 2:
		words[weekday] = fmt.Sprintf("%dL", r.IntN(8))
	case 3:
		words[weekday] = fmt.Sprintf("%d#%d", r.IntN(8), 1+r.IntN(5))
	case 4:
		words[month], words[weekday] = "MAR-OCT", "MON,WED-FRI"
	}
	return words
}
