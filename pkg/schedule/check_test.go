package schedule

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

// checkKeepsSlots holds the spelling that Check offers to the slots of the original.
func checkKeepsSlots(t *testing.T, expr string, err error) {
	t.Helper()
	ambiguous, ok := errors.AsType[*AmbiguousError](err)
	if !ok {
		t.Fatalf("%q: got %v, want an AmbiguousError", expr, err)
	}
	if len(ambiguous.Keep) > MaxLength || strings.Count(ambiguous.Keep, ";") >= MaxEntries {
		return
	}
	if err := Check(ambiguous.Keep); err != nil {
		t.Fatalf("%q: %v", expr, err)
	}
	stored, kept := mustParse(t, expr, ""), mustParse(t, ambiguous.Keep, "")
	both, err := Parse(expr+";"+ambiguous.Keep, "")
	if err != nil {
		both = kept
	}
	after := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	until := after.AddDate(1, 0, 0)
	if want := stored.Count(after, until); kept.Count(after, until) != want || both.Count(after, until) != want {
		t.Errorf("%q has other slots than %q", ambiguous.Keep, expr)
	}
}

func TestAmbiguousDaysAreRefusedWithBothReadings(t *testing.T) {
	t.Parallel()
	for expr, wants := range map[string][]string{
		"0 0 9 ? * 2-6": {
			"Monday to Friday in Quartz", "Tuesday to Saturday in Spring",
			`"0 0 9 ? * MON-FRI" for Quartz's`, `"0 0 9 ? * TUE-SAT" for cron's`,
		},
		"0 15 10 ? * 6L":        {"the last Friday in Quartz", "the last Saturday in Spring", "FRIL", "SATL"},
		"0 0 9 ? * 6#3 2027":    {`"0 0 9 ? * FRI#3 2027"`, `"0 0 9 ? * SAT#3 2027"`},
		"0 0 9 ? * 1,7":         {"SUN,SAT", "MON,SUN"},
		"0 0 9 ? * 2/2":         {"MON/2", "TUE/2"},
		"0 0 9 ? * 7-2":         {"SAT,SUN-MON", "SUN-TUE"},
		"@daily; 0 0 9 ? * 2":   {`schedule 2 of 2, "0 0 9 ? * 2": `},
		"0 0 8 1-7 * SAT":       {`"0 0 8 * * SAT#1" for Spring's`, `"0 0 8 1-7 * *; 0 0 8 * * SAT" for cron's`},
		"0 0 8 8-14,22-28 * 1":  {"MON#2,MON#4"},
		"0 0 8 13 * FRI":        {"the 13th of the month only if that is Friday", "a form like SAT#1"},
		"0 0 8 1-31 * MON 2027": {"MON#1,MON#2,MON#3,MON#4,MON#5"},
		"0 0 8 30 2 MON":        {`"0 0 8 * 2 MON" for cron's`},
	} {
		err := Check(expr)
		checkKeepsSlots(t, expr, err)
		for _, want := range wants {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %s in it", expr, err, want)
			}
		}
	}
}

func TestEveryRangeOfDaysKeepsItsSlots(t *testing.T) {
	t.Parallel()
	bounds := strings.Fields("0 1 2 5 6 7 SUN Monday sat")
	for _, low := range bounds {
		for _, high := range bounds {
			for _, rest := range []string{"", "/2", "/3,4L"} {
				expr := fmt.Sprintf("0 0 9 ? * %s-%s%s", low, high, rest)
				if err := Check(expr); err != nil {
					checkKeepsSlots(t, expr, err)
				}
			}
		}
	}
}

func TestPlainDaysPassCheck(t *testing.T) {
	t.Parallel()
	for _, expr := range []string{
		"0 9 * * 2-6", "0 9 ? * 2-6", "0 8 1-7 * SAT", "0 0 9 * * 1-5", "0 0 9 ? * MON-FRI", "0 0 9 ? * FRIL",
		"0 0 9 ? * 0-4", "0 0 9 ? * 1-7", "0 0 9 ? * */2", "0 0 9 1-7 * ?", "0 0 9 */2 * MON", "0 0 9 1-31 * 0-6",
		"@every 1d from 2027-01-01 09:00", "not a schedule at all, this", "",
	} {
		if err := Check(expr); err != nil {
			t.Errorf("%q: %v", expr, err)
		}
	}
}

func TestStoredAmbiguousSchedulesKeepTheirSlots(t *testing.T) {
	t.Parallel()
	for expr, want := range map[string]string{
		"0 0 9 ? * 2-6":   "At 09:00 on Tuesday to Saturday",
		"0 0 8 1-7 * SAT": "At 08:00 on the 1st to 7th of the month and on Saturday",
	} {
		if got := mustParse(t, expr, "").Describe(); got != want {
			t.Errorf("%q: got %s, want %s", expr, got, want)
		}
	}
}

func TestOtherDialectsAreNamedAndRespelled(t *testing.T) {
	t.Parallel()
	const unspelled = "write five fields"
	for expr, want := range map[string][2]string{
		"cron(0 2 * * ? *)":            {"AWS", `"0 2 * * *"`},
		"cron(15 10 ? * 6L 2027-2028)": {"AWS", `"0 15 10 * * FRIL 2027-2028"`},
		"0 18 ? * 2-6 *":               {"AWS", `"0 18 * * MON-FRI"`},
		"0 2 1 * ? 2030":               {"AWS", `"0 0 2 1 * * 2030"`},
		"cron(0 2 ? * 6-2 *)":          {"AWS", `"0 2 * * FRI-SAT,SUN-MON"`},
		"cron(0 99 * * ? *)":           {"AWS", unspelled},
		"rate(5 minutes)":              {"AWS", `"@every 5m"`},
		"rate(1 day)":                  {"AWS", `"@every 1d"`},
		"at(2027-07-01T09:00:00)":      {"AWS", `"@at 2027-07-01T09:00:00+02:00"`},
		"H/15 * * * *":                 {"Jenkins", `"*/15 * * * *", and set jitter`},
		"H(0-29)/10 H(2-5) H * THU":    {"Jenkins", `"0-29/10 2 1 * THU"`},
		"0 0 9 ? * L":                  {"Quartz", `"0 0 9 ? * SAT"`},
		"0 22-2 * * *":                 {"Quartz", "write 22-23,0-2"},
		"0 22-4/2 * * *":               {"Quartz", "write 22,0,2,4"},
		"0 0 * NOV-FEB *":              {"Quartz", "write NOV-DEC,JAN-FEB"},
		"0 0 * * FRI-MON":              {"Quartz", "write FRI-SAT,SUN-MON"},
		"0 0 * * 6-0":                  {"Quartz", "write 6,0"},
		"PT1H30M":                      {"Spring", `"@every 1h30m"`},
		"weekly":                       {"systemd", `"0 0 * * MON"`},
		"Mon..Fri *-*-* 09:00:00":      {"systemd", `"0 9 * * MON-FRI"`},
		"OnCalendar=*:0/15":            {"systemd", `"0/15 * * * *"`},
		"2030-03-01 02:00:30":          {"systemd", `"30 0 2 1 3 * 2030"`},
		"Sat *-*-1..7 18:00:00":        {"systemd", unspelled},
	} {
		checkRefusal(t, expr, want)
	}
}

func TestBadListsAnchorsAndOffsetsAreRefused(t *testing.T) {
	t.Parallel()
	for expr, want := range map[string][2]string{
		"@daily; cron(0 2 * * ? *)":       {"schedule 2 of 2", "AWS"},
		"0 0 0 1 1 * 2030-2027":           {"runs backwards", "write 2027-2030"},
		"@every 1d from 09:00":            {"needs a date", "from 2027-03-02T15:00"},
		"@every 1d from 2300-01-01":       {"out of range", "1970 to 2199"},
		"@every from 2027-01-01":          {"needs a duration", "@every 90s"},
		"0 0 L-31 * *":                    {"up to 30", "L-2"},
		"@daily;":                         {"2 of 2 is empty", "remove the extra"},
		"@daily;@at 2300-01-01T00:00:00Z": {"no slots after 2199", "earlier year"},

		"@every 1d from 2027-10-31T02:30+01:00":  {"clocks repeat", "remove the offset"},
		strings.Repeat("@daily;", 20) + "@daily": {"joins 21", "limit is 20"},
	} {
		checkRefusal(t, expr, want)
	}
}

func checkRefusal(t *testing.T, expr string, want [2]string) {
	t.Helper()
	_, err := Parse(expr, "Europe/Berlin")
	if err == nil || !strings.Contains(err.Error(), want[0]) || !strings.Contains(err.Error(), want[1]) {
		t.Errorf("%q: got %v, want %q in it", expr, err, want)
	}
}
