package importer

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var in2027 = ICSOptions{Today: time.Date(2027, 1, 15, 12, 0, 0, 0, time.UTC)}

// feedOf makes a feed of events, whose lines are joined by " | ". A leading date stands for its DTSTART.
func feedOf(events ...string) string {
	text := "BEGIN:VCALENDAR\nVERSION:2.0\nX-WR-TIMEZONE:Asia/Shanghai\n"
	for _, event := range events {
		if event[0] <= '9' {
			event = "DTSTART;VALUE=DATE:" + event
		}
		text += "BEGIN:VEVENT\n" + strings.ReplaceAll(event, " | ", "\n") + "\nEND:VEVENT\n"
	}
	return text + "END:VCALENDAR\n"
}

func importFeed(t *testing.T, text string, options ICSOptions) Feed {
	t.Helper()
	feed, err := ICS("cn.ics", []byte(text), options)
	if err != nil {
		t.Fatal(err)
	}
	return feed
}

func wantFeed(t *testing.T, feed Feed, holidays, workdays string, notices ...string) {
	t.Helper()
	if got := strings.Join(feed.Calendar.Holidays, " "); got != holidays {
		t.Errorf("the holidays are %q, want %q", got, holidays)
	}
	if got := strings.Join(feed.Calendar.Workdays, " "); got != workdays {
		t.Errorf("the workdays are %q, want %q", got, workdays)
	}
	for _, notice := range notices {
		wantNotice(t, Result{Notices: feed.Notices}, "cn.ics: "+notice)
	}
}

func TestEventsEndBeforeTheirEnd(t *testing.T) {
	t.Parallel()
	for event, want := range map[string]string{
		"20270101":                             "2027-01-01",
		"20270101 | DTEND;VALUE=DATE:20270102": "2027-01-01",
		"20270101 | DTEND;VALUE=DATE:20270101": "2027-01-01",
		"20271230 | DTEND;VALUE=DATE:20280102": "2027-12-30..2028-01-01",
		"20270101 | DURATION:P1W":              "2027-01-01..2027-01-07",
		"DTSTART;TZID=Tokyo Standard Time:20270101T000000 | DURATION:PT48H": "2027-01-01..2027-01-02",
		"DTSTART:20270101T000000 | DTEND:20270102T235959":                   "2027-01-01..2027-01-02",
		"DTSTART:20261231T160000Z | DTEND:20270101T160000Z":                 "2027-01-01",
	} {
		wantFeed(t, importFeed(t, feedOf(event), in2027), want, "")
	}
}

func TestChineseFeedsMarkWorkedDays(t *testing.T) {
	t.Parallel()
	for _, events := range [][]string{
		{
			"20270205 | DTEND:20270207 | SUMMARY:Spring Festival | X-APPLE-SPECIAL-DAY:WORK-HOLIDAY",
			"20270220 | SUMMARY:Spring Festival | X-APPLE-SPECIAL-DAY:ALTERNATE-WORKDAY",
			"20270204 | SUMMARY:立春",
		},
		{"20270205 | DTEND:20270207 | SUMMARY:春节（休）", "20270220 | SUMMARY:春节（班）", "20270214 | SUMMARY:情人节"},
		{
			"20270205 | SUMMARY:春节 假期 第1天/共2天", "20270206 | SUMMARY:春节 假期 第2天/共2天",
			"DTSTART:20270220T090000 | DTEND:20270220T180000 | SUMMARY:春节 补班 第1天/共1天",
		},
		{"20270205 | DTEND:20270207 | SUMMARY:春节调休放假", "20270220 | SUMMARY:春节调休"},
		{"20270205 | DTEND:20270207 | SUMMARY:春節 不用上班", "20270220 | SUMMARY:春節 | CATEGORIES:補行上班"},
		{
			"20270205 | DTEND:20270207 | SUMMARY:Non-working day",
			`20270220 | SUMMARY:Special Working Day | DESCRIPTION:Observance\nMore`,
		},
	} {
		wantFeed(t, importFeed(t, feedOf(events...), in2027), "2027-02-05..2027-02-06", "2027-02-20")
	}
}

func TestWhatAFeedLeavesOutOrGuessesIsTold(t *testing.T) {
	t.Parallel()
	feed := importFeed(t, feedOf(
		"20270101 | DTEND:20270104 | SUMMARY:New Year | DESCRIPTION:Public holiday",
		"20270103 | DTEND:20270103 | SUMMARY:补班",
		"20270106 | SUMMARY:Epiphany (regional holiday)",
		"20270109 | SUMMARY:调休",
		`20270214 | SUMMARY:Valentine | DESCRIPTION:Observance\nSee the settings`,
		`20270215 | SUMMARY:Rosenmontag | DESCRIPTION:Gedenktag\nAusblenden in Google Kalender > Feiertage`,
		"20270301 | SUMMARY:Outing | STATUS:cancelled",
		"DTSTART:20270302T090000 | DTEND:20270302T100000 | SUMMARY:Meeting",
		"20270303 | DTEND:20370101 | SUMMARY:Lease",
		"20270106 | SUMMARY:Odd\x1b\ufffe | RRULE:FREQ=MONTHLY;BYDAY=53MO",
		"20270915 | SUMMARY:Moon | RRULE:RSCALE=CHINESE;FREQ=YEARLY",
	), in2027)
	wantFeed(t, feed, "2027-01-01..2027-01-02 2027-01-06 2027-09-15", "2027-01-03 2027-01-09",
		"2027-01-03 is marked as worked, so it is left out of New Year",
		`"Epiphany (regional holiday)" on 2027-01-06: this is a holiday only in some regions`,
		`"调休" on 2027-01-09: the name does not say`,
		"left out as observances and half days, which are worked: Rosenmontag; Valentine",
		"left out as canceled: Outing",
		"left out as not lasting whole days: Meeting",
		"left out as longer than a year: Lease",
		`"Odd" on 2027-01-06: the rule`,
		`"Moon" on 2027-09-15: the rule "RSCALE`,
		"an event's end is read as the day after it",
	)
}

func TestRulesAreFollowedToTheHorizon(t *testing.T) {
	t.Parallel()
	options := in2027
	options.Until = yearEnd(2028)
	feed := importFeed(t, feedOf(
		"16011225 | DTEND:16011227 | SUMMARY:Christmas | RRULE:FREQ=YEARLY | EXDATE;VALUE=DATE:20261225,20271225",
		"20001123 | UID:t | SUMMARY:Thanksgiving | RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH",
		"20271126 | UID:t | SUMMARY:Thanksgiving | RECURRENCE-ID;VALUE=DATE:20271125",
		"UID:t | RECURRENCE-ID;VALUE=DATE:20261126 | STATUS:CANCELLED",
		"20270501 | SUMMARY:May | RRULE:FREQ=YEARLY;COUNT=1 | RDATE;VALUE=DATE:20280502",
		"20270601 | UID:m | SUMMARY:Moved",
		"20270602 | UID:m | SUMMARY:Moved | SEQUENCE:1",
	), options)
	wantFeed(t, feed, "2027-05-01 2027-06-02 2027-11-26 2028-05-02 2028-11-23 2028-12-25..2028-12-26", "",
		"repeating events are written out from 2026-01-01 to 2028-12-31",
		"the feed lists no date after 2028-05-02")
}

func TestUntilIsAsFarAsTheFeedReaches(t *testing.T) {
	t.Parallel()
	const yearly = "20001225 | RRULE:FREQ=YEARLY"
	for _, c := range []struct {
		events []string
		want   string
	}{
		{[]string{"20270101", "20271001"}, "2027-12-31"},
		{[]string{"20271001", "20280101"}, "2028-01-01"},
		{[]string{"20271001", "20291031 | CATEGORIES:Observances"}, "2027-12-31"},
		{[]string{"20251225"}, "2025-12-31"},
		{[]string{yearly}, "2032-12-31"},
		{[]string{yearly, "20220603"}, "2032-12-31"},
		{[]string{yearly, "20280414"}, "2028-04-14"},
		{[]string{yearly + ";UNTIL=20291231"}, "2029-12-31"},
	} {
		if got := importFeed(t, feedOf(c.events...), in2027).Calendar.Until; got != c.want {
			t.Errorf("%q: got %s, want %s", c.events, got, c.want)
		}
	}
}

func TestFeedAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	clean := feedOf(`20270205 | SUMMARY;LANGUAGE=zh:春节\, 除夕\n（休）`, "20270220 | SUMMARY:补班")
	want := importFeed(t, clean, in2027)
	if name := want.Names["2027-02-05"]; name != "春节, 除夕 （休）" || want.Calendar.Name != "cn" {
		t.Errorf("the day is %q, in the calendar %q", name, want.Calendar.Name)
	}
	for name, text := range map[string]string{
		"CRLF and BOM":           "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"folded within a letter": strings.Replace(clean, "班", "班"[:1]+"\r\n "+"班"[1:], 1),
		"blank lines and spaces": "\n" + strings.ReplaceAll(clean, "\n", " \n\n"),
		"small letters":          strings.ToLower(clean),
	} {
		if diff := cmp.Diff(want, importFeed(t, text, in2027)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestBrokenFeedsAreRefused(t *testing.T) {
	t.Parallel()
	good := feedOf("20270101")
	const daily = "20260101 | DURATION:P366D | RRULE:FREQ=DAILY"
	for text, want := range map[string]string{
		"<!doctype html>": "no iCalendar feed",
		strings.TrimSuffix(good, "END:VCALENDAR\n"): "cut short",
		good + good: "several calendars",
		feedOf():    "found no holiday",
		feedOf("20270101 | SUMMARY:\xb2\xb9\xb0\xe0"): "not UTF-8",
		feedOf("20270101 | stray words"):              `"stray words"`,
		feedOf("20270230 | SUMMARY:Typo"):             `"Typo": DTSTART is "20270230"`,
		feedOf("20270102 | DTEND:20270101"):           "ends before it starts",
		feedOf("20270101 | DURATION:3 days"):          "such as P3D",
		feedOf(daily, daily, daily):                   "too much",
	} {
		if _, err := ICS("cn.ics", []byte(text), in2027); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
