package schedule

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

func mustParse(t testing.TB, expr, zone string) *Schedule {
	t.Helper()
	s, err := Parse(expr, zone)
	if err != nil {
		t.Fatalf("Parse(%q, %q): %v", expr, zone, err)
	}
	return s
}

func instant(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func readLines(t testing.TB, name string) []string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

// nextThree lists slots as next.tsv does.
func nextThree(s *Schedule, after time.Time) string {
	var slots []string
	for range 3 {
		var ok bool
		after, ok = s.Next(after)
		if !ok {
			break
		}
		slots = append(slots, after.Format("2006-01-02T15:04:05-07:00"))
	}
	return strings.Join(slots, ",")
}

func checkRecordedCases(t *testing.T, parse func(t testing.TB, expr, zone string) *Schedule) {
	for _, line := range readLines(t, "next.tsv")[1:] {
		row := strings.Split(line, "\t")
		s, after := parse(t, row[0], row[1]), instant(t, row[2])
		if got := nextThree(s, after); got != row[3] {
			t.Errorf("%q in %s after %s:\n got %s\nwant %s", row[0], row[1], row[2], got, row[3])
		}
		third := instant(t, strings.Split(row[3], ",")[2])
		if last, _ := s.Last(after, third); s.Count(after, third) != 3 || !last.Equal(third) {
			t.Errorf("%q in %s after %s: %d slots up to %s, the last at %s",
				row[0], row[1], row[2], s.Count(after, third), third, last)
		}
	}
}

func TestRecordedCases(t *testing.T) {
	t.Parallel()
	checkRecordedCases(t, mustParse)
}

func TestNextSlots(t *testing.T) {
	t.Parallel()
	const after = "2027-01-01T00:00:00.5Z" // a Friday
	for expr, want := range map[string]string{
		"@every 90s":                    "2027-01-01T00:01:30,2027-01-01T00:03:00,2027-01-01T00:04:30",
		"@EVERY 1H30M":                  "2027-01-01T01:30:00,2027-01-01T03:00:00,2027-01-01T04:30:00",
		"@every 7d":                     "2027-01-07T00:00:00,2027-01-14T00:00:00,2027-01-21T00:00:00",
		"@every 1d12h":                  "2027-01-02T00:00:00,2027-01-03T12:00:00,2027-01-05T00:00:00",
		"@At 2027-03-01t09:00:00+01:00": "2027-03-01T08:00:00",
		"@at 2027-01-01T00:00:00Z":      "",
		" @Daily\n":                     "2027-01-02T00:00:00,2027-01-03T00:00:00,2027-01-04T00:00:00",
		"0 0 * * mon-SUN":               "2027-01-02T00:00:00,2027-01-03T00:00:00,2027-01-04T00:00:00",
		"0 0 * * 7-1":                   "2027-01-03T00:00:00,2027-01-04T00:00:00,2027-01-10T00:00:00",
		"0 0 * * 1/2":                   "2027-01-04T00:00:00,2027-01-06T00:00:00,2027-01-08T00:00:00",
		"0 0 * March Sunday":            "2027-03-07T00:00:00,2027-03-14T00:00:00,2027-03-21T00:00:00",
		"0 0 * * fril":                  "2027-01-29T00:00:00,2027-02-26T00:00:00,2027-03-26T00:00:00",
		"0 0 31w * *":                   "2027-01-29T00:00:00,2027-03-31T00:00:00,2027-05-31T00:00:00",
		"0 0 * 2 1#5":                   "2044-02-29T00:00:00,2072-02-29T00:00:00,2112-02-29T00:00:00",
		"0 0 l-2 * *":                   "2027-01-29T00:00:00,2027-02-26T00:00:00,2027-03-29T00:00:00",
		"0 0 L-30 * *":                  "2027-03-01T00:00:00,2027-05-01T00:00:00,2027-07-01T00:00:00",
		"0 0 L-28 2 *":                  "2028-02-01T00:00:00,2032-02-01T00:00:00,2036-02-01T00:00:00",
		"@daily;0 */12 * * *":           "2027-01-01T12:00:00,2027-01-02T00:00:00,2027-01-02T12:00:00",
		"@every 5h FROM 2027-03-02":     "2027-03-02T00:00:00,2027-03-02T05:00:00,2027-03-02T10:00:00",
		"0 0 30 2 1":                    "2027-02-01T00:00:00,2027-02-08T00:00:00,2027-02-15T00:00:00",
		"0 0 0 1 1 * 2020":              "",
		"0 0 0 1 1 * 2198/1":            "2198-01-01T00:00:00,2199-01-01T00:00:00",
	} {
		got := nextThree(mustParse(t, expr, ""), instant(t, after))
		got = strings.ReplaceAll(got, "+00:00", "")
		if got != want {
			t.Errorf("%q:\n got %s\nwant %s", expr, got, want)
		}
	}
}

func TestWholeDaysFromATimeKeepItAcrossClockChanges(t *testing.T) {
	t.Parallel()
	const days = "2027-03-27T02:30:00+01:00,2027-03-28T03:00:00+02:00,2027-03-29T02:30:00+02:00"
	for expr, want := range map[string]string{
		"@every 1d from 2027-03-27T02:30":     days,
		"@every 24h from 2027-03-27 02:30:00": days,
		"@every 1d from 2027-03-27T01:30:00Z": days,

		"@every 12h from 2027-03-27T09:00": "2027-03-27T09:00:00+01:00,2027-03-27T21:00:00+01:00," +
			"2027-03-28T10:00:00+02:00",
	} {
		if got := nextThree(mustParse(t, expr, "Europe/Berlin"), time.Time{}); got != want {
			t.Errorf("%q:\n got %s\nwant %s", expr, got, want)
		}
	}
}

func TestOnlyAtIsAOneOff(t *testing.T) {
	t.Parallel()
	want := instant(t, "2027-03-01T09:00:00Z")
	if got, ok := mustParse(t, "@at 2027-03-01T09:00:00Z", "Asia/Tokyo").OneOff(); !ok || !got.Equal(want) {
		t.Errorf("got %s, %t; want %s", got, ok, want)
	}
	if _, ok := mustParse(t, "0 0 9 1 3 * 2027", "").OneOff(); ok {
		t.Error("a cron expression is called a one-off")
	}
}

func TestLongSpans(t *testing.T) {
	t.Parallel()
	after, until := instant(t, "2027-01-01T00:00:00Z"), instant(t, "2037-01-01T00:00:00Z")
	const days = 3653
	for _, c := range []struct {
		expr  string
		count int64
		last  string
	}{
		{"* * * * * *", days * secondsPerDay, "2037-01-01T00:00:00Z"},
		{"@every 1s", days * secondsPerDay, "2037-01-01T00:00:00Z"},
		{"30 2 * * *", days, "2036-12-31T01:30:00Z"},
		{"0 12 29 2 *", 3, "2036-02-29T11:00:00Z"},
		{"@at 2030-01-01T00:00:00Z", 1, "2030-01-01T00:00:00Z"},
		{"0 0 0 1 1 * 2099", 0, "0001-01-01T00:00:00Z"},
	} {
		s := mustParse(t, c.expr, "Europe/Berlin")
		last, ok := s.Last(after, until)
		if count := s.Count(after, until); count != c.count || ok != (count > 0) || !last.Equal(instant(t, c.last)) {
			t.Errorf("%q: %d slots, the last at %s; want %d and %s", c.expr, count, last, c.count, c.last)
		}
		if _, ok := s.Last(until, after); ok || s.Count(until, after) != 0 {
			t.Errorf("%q has slots in a span that ends before it starts", c.expr)
		}
	}
}

func TestEndsOfTime(t *testing.T) {
	t.Parallel()
	farOff := time.Date(50_000, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, zone := range []string{"Pacific/Kiritimati", "America/New_York"} {
		for _, expr := range []string{"* * * * *", "0 0 * * *", "@every 1h", "@daily; @every 1h"} {
			s := mustParse(t, expr, zone)
			if first, ok := s.Next(time.Time{}); !ok || first.UTC().Year() != 1970 {
				t.Errorf("%q in %s starts at %s", expr, zone, first)
			}
			last, _ := s.Last(time.Time{}, farOff)
			if next, ok := s.Next(last); ok || last.Year() < lastYear || s.Count(last.Add(-time.Second), farOff) != 1 {
				t.Errorf("%q in %s ends at %s, and then comes %s", expr, zone, last, next)
			}
		}
	}
}

func TestParseIsSharedAndBounded(t *testing.T) {
	t.Parallel()
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for i := worker; i < 2*memoSize; i += 2 {
				s, err := Parse(distinctExpression(i), "UTC")
				if err != nil {
					t.Error(err)
					return
				}
				if next, _ := s.Next(time.Unix(-1, 0)); next.Unix() != int64(i) {
					t.Errorf("%q first fires at %s", distinctExpression(i), next)
				}
			}
		})
	}
	group.Wait()
	schedules.mu.RLock()
	defer schedules.mu.RUnlock()
	if len(schedules.values) > memoSize {
		t.Errorf("%d schedules are kept", len(schedules.values))
	}
}

// distinctExpression first fires i seconds after the epoch.
func distinctExpression(i int) string {
	return fmt.Sprintf("%d %d %d %d * *", i%60, i/60%60, i/3600%24, 1+i/secondsPerDay)
}

func TestHotPathDoesNotAllocate(t *testing.T) {
	after := instant(t, "2027-03-27T12:00:00Z")
	allocations := testing.AllocsPerRun(100, func() {
		s, _ := Parse("30 2 * * *", "Europe/Berlin")
		next, _ := s.Next(after)
		s.Count(after, next)
		s.Last(after, next)
	})
	if allocations > 0 {
		t.Errorf("%v allocations a call", allocations)
	}
}

func BenchmarkNext(b *testing.B) {
	for _, expr := range []string{"* * * * *", "30 2 * * *", "0 9 LW * *", "0 0 29 2 *", "@every 90s"} {
		s, after := mustParse(b, expr, "Europe/Berlin"), instant(b, "2029-06-15T12:34:56Z")
		b.Run(expr, func(b *testing.B) {
			for b.Loop() {
				s.Next(after)
			}
		})
	}
}

func BenchmarkTenYearsOfSeconds(b *testing.B) {
	s, after := mustParse(b, "* * * * * *", "Europe/Berlin"), instant(b, "2027-06-15T12:34:56Z")
	until := after.AddDate(10, 0, 0)
	for b.Loop() {
		s.Count(after, until)
		s.Last(after, until)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, distinct := range []int{1, 100_000} {
		exprs := make([]string, distinct)
		for i := range exprs {
			exprs[i] = distinctExpression(i)
		}
		b.Run(fmt.Sprint(distinct, " distinct"), func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if _, err := Parse(exprs[i%distinct], "Europe/Berlin"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
