package schedule

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestRecordedInvalidExpressionsAreRefusedWithAFix(t *testing.T) {
	t.Parallel()
	for _, expr := range readLines(t, "invalid.txt") {
		if _, err := Parse(expr, ""); err == nil || !strings.Contains(err.Error(), "; ") {
			t.Errorf("%q: got %v, want a cause and a fix", expr, err)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	t.Parallel()
	for expr, want := range map[string]string{
		"":                           "is empty",
		"* * * *":                    "this has 4",
		"60 0 0 * * *":               `second "60": 60 is out of range; write 0 to 59`,
		"55,99 * * * *":              `minute "55,99": 99 is out of range`,
		"+5 * * * *":                 `minute "+5"`,
		"? * * * *":                  `minute "?"`,
		"*/0 * * * *":                "the step after /",
		"0 22-2 * * *":               `hour "22-2": the range 22-2 wraps around`,
		"0 1, 2 * * *":               "no space after one",
		"0 0 32W * *":                `day of month "32W"`,
		"0 0 * MON *":                `month "MON": "MON" is not a value of this field; write 1 to 12 or JAN to DEC`,
		"0 0 * * 1#6":                "1 to 5 after #",
		"0 0 * * L":                  `day of week "L"`,
		"0 0 0 * * * 1969":           `year "1969"`,
		"0 0 1 1 * 2030":             `write seven: "0 0 0 1 1 * 2030"`,
		"*/5 * * * * /bin/true":      `keep only "*/5 * * * *"`,
		"CRON_TZ=Japan 0 0 * * *":    "set timezone",
		"@Reboot":                    "init system",
		"@daily 5":                   "takes nothing after it",
		"@every":                     "needs a duration",
		"@every 90":                  "write 90s, 90m or 90h",
		"@every 5 minutes":           "not a duration",
		"@every 1d-1h":               "not a duration",
		"@every 1500ms":              "whole seconds",
		"@every 0s":                  "1s or more",
		"@every -5s":                 "not a duration",
		"@every 3651d":               "limit of 3650d",
		"@at tomorrow":               "like @at 2027-03-01T09:00:00Z",
		"@at 2027-07-01 09:00":       "like @at 2027-07-01T09:00:00+02:00",
		"@at 2027-07-01T09:00:00.5Z": "whole seconds",
		"@at 1960-07-01T09:00:00Z":   "1970 to 9999",
		strings.Repeat("1,", 600):    "limit is 1000",
	} {
		if _, err := Parse(expr, "Europe/Berlin"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q in it", expr, err, want)
		}
	}
}

func TestScheduleThatNeverFiresIsRefused(t *testing.T) {
	t.Parallel()
	const alwaysInTheGap = "*/30 2 * 3 0L"
	mustParse(t, alwaysInTheGap, "UTC")
	for _, expr := range []string{"0 0 30 2 *", "0 0 31W 4 *", "0 0 */30 2 1#2", alwaysInTheGap} {
		if _, err := Parse(expr, "Europe/Berlin"); !errors.Is(err, ErrNeverFires) {
			t.Errorf("%q: got %v, want ErrNeverFires", expr, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, expr := range readLines(f, "invalid.txt") {
		f.Add(expr, uint32(0))
	}
	for _, expr := range []string{
		"*/5 1-3,7 L,15W jan-MAR 1#2,5L", "1 2 3 ? * SUN 2030/2", "@every 1d2h", "@at 2027-03-01T09:00:00Z",
		"0 9 L-2 * *; @every 7s", "@every 3d from 2027-03-02T15:00", "@every 5h from 2027-10-03 02:15",
		"0 0 9 ? * 7-3,6L", "0 0 8 1-7 * SAT", "cron(0 2 ? * 6-2 *)", "rate(5 minutes)", "H(0-29)/10 H * * *",
		"Mon..Fri *-*-* 09:00:00", "PT5M",
	} {
		f.Add(expr, uint32(1_800_000_000))
	}
	calendar := mustCalendar(f, CalendarSpec{Holidays: []string{"2027-01-15..2027-02-12"}})
	f.Fuzz(func(t *testing.T, expr string, seconds uint32) {
		ambiguity := Check(expr)
		plain, err := Parse(expr, "Australia/Lord_Howe")
		if err != nil {
			return
		}
		if ambiguity != nil {
			checkKeepsSlots(t, expr, ambiguity)
		}
		after := time.Unix(int64(seconds), 0)
		for _, s := range []*Schedule{plain, plain.On(calendar, []OnDayOff{Skip, Previous, Next}[seconds%3])} {
			if words := s.Describe(); words == "" || strings.Contains(words, "  ") || strings.Contains(words, "%!") {
				t.Errorf("described as %q", words)
			}
			next, ok := s.Next(after)
			last, _ := s.Last(after, next)
			if ok && (!next.After(after) || s.Count(after, next) != 1 || !last.Equal(next)) {
				t.Errorf("after %s: next is %s, count %d, last %s", after, next, s.Count(after, next), last)
			}
		}
	})
}
