package schedule

import "testing"

func TestDescribe(t *testing.T) {
	t.Parallel()
	for expr, want := range map[string]string{
		"30 2 * * *":                    "At 02:30 every day",
		"15 30 2 * * *":                 "At 02:30:15 every day",
		"0 8,18 * * *":                  "At 08:00 and 18:00 every day",
		"0 */12 * * *":                  "At 00:00 and 12:00 every day",
		"* * * * *":                     "Every minute",
		"*/5 * * * *":                   "Every 5 minutes",
		"*/90 * * * *":                  "Every hour",
		"*/7 * * * *":                   "At every 7th minute from 0 to 56 of every hour",
		"*/45 * * * *":                  "At minutes 0 and 45 of every hour",
		"09,39 * * * *":                 "At minutes 9 and 39 of every hour",
		"17 * * * *":                    "Every hour at minute 17",
		"15 17 * * * *":                 "At second 15 of minute 17 of every hour",
		"0 */6 * * *":                   "Every 6 hours",
		"30 1/2 * * *":                  "Every 2 hours from 01:30",
		"30 9-17 * * *":                 "Every hour from 09:30 to 17:30",
		"0 1-5,9,20 * * *":              "At minute 0 of hours 1 to 5, 9 and 20",
		"*/15 9-17 * * MON-FRI":         "Every 15 minutes from 09:00 to 17:45 on Monday to Friday",
		"* 9-11,14 * * *":               "Every minute from 09:00 to 11:59 and from 14:00 to 14:59",
		"*/10 */6 * * *":                "Every 10 minutes during hours 0, 6, 12 and 18",
		"* * * * * *":                   "Every second",
		"*/10 * * * * *":                "Every 10 seconds",
		"30 * * * * *":                  "At second 30 of every minute",
		"* 5 3 * * *":                   "Every second of minute 5 of hour 3",
		"@hourly":                       "Every hour",
		"@weekly":                       "At 00:00 on Sunday",
		"@monthly":                      "At 00:00 on the 1st of the month",
		"@yearly":                       "At 00:00 on the 1st of January",
		"0 9 * * 6,0":                   "At 09:00 on Saturday and Sunday",
		"0 9 * * 0-4":                   "At 09:00 on Sunday to Thursday",
		"0 9 * 6-8 *":                   "At 09:00 every day in June to August",
		"0 9 2,13,23 */3 *":             "At 09:00 on the 2nd, 13th and 23rd of January, April, July and October",
		"0 9 */2 * *":                   "At 09:00 on every 2nd day from the 1st to the 31st of the month",
		"0 9 15,L * *":                  "At 09:00 on the 15th and the last day of the month",
		"0 9 LW * *":                    "At 09:00 on the last weekday of the month",
		"0 9 15W * *":                   "At 09:00 on the weekday nearest the 15th of the month",
		"0 9 ? 11 THU#4":                "At 09:00 on the fourth Thursday of November",
		"0 9 * * 5L":                    "At 09:00 on the last Friday of the month",
		"0 9 13 * 5":                    "At 09:00 on the 13th of the month and on Friday",
		"0 9 13 3 5":                    "At 09:00 on the 13th of the month and on Friday, in March",
		"0 9 13 * 0-6":                  "At 09:00 every day",
		"0 9 1-7 * */7":                 "At 09:00 on the 1st to 7th of the month, if that is a Sunday",
		"0 0 9 1 3 * 2030-2032":         "At 09:00 on the 1st of March in 2030 to 2032",
		"0 0 9 1 3 * 2030/4":            "At 09:00 on the 1st of March in every 4th year from 2030 to 2198",
		"@every 1s":                     "Every second",
		"@every 90s":                    "Every 90 seconds",
		"@every 1h":                     "Every hour",
		"@every 2h30m":                  "Every 2 hours and 30 minutes",
		"@every 1d1h1s":                 "Every 1 day, 1 hour and 1 second",
		"@every 7d":                     "Every 7 days at 00:00 on Thursday",
		"@at 2027-03-01T09:00:00Z":      "Once, on 1 March 2027 at 09:00 UTC",
		"@at 2027-03-01T09:00:05+05:30": "Once, on 1 March 2027 at 09:00:05 UTC+05:30",
	} {
		if got := mustParse(t, expr, "").Describe(); got != want {
			t.Errorf("%q:\n got %s\nwant %s", expr, got, want)
		}
	}
}

func TestDescribeInAZone(t *testing.T) {
	t.Parallel()
	const hint = `; add "from" to choose the time`
	for _, c := range [][3]string{
		{"@every 1d", "UTC", "Every day at 00:00"},
		{"@every 1d", "Asia/Shanghai", "Every day at 08:00" + hint},
		{"@every 1d", "Europe/Berlin", "Every day at 01:00 or 02:00, as the clocks change" + hint},
		{"@every 7d", "Pacific/Honolulu", "Every 7 days at 14:00 on Wednesday" + hint},
		{"@every 6h", "Asia/Shanghai", "Every 6 hours from 02:00" + hint},
		{"@every 1h", "Asia/Kolkata", "Every hour from 00:30" + hint},
		{"@every 1h", "Europe/Berlin", "Every hour"},
		{"@every 45m", "Europe/Berlin", "Every 45 minutes"},
		{"@every 3d from 2027-03-02T15:00", "Asia/Shanghai", "Every 3 days at 15:00 from 2 March 2027"},
		{"@every 5h from 2027-03-02T07:00:00Z", "Asia/Shanghai", "Every 5 hours from 2 March 2027 at 15:00"},
		{"@at 2027-03-01T19:00:00Z", "Asia/Shanghai", "Once, on 2 March 2027 at 03:00 UTC+08:00"},
		{"0 9 L-2 * *", "UTC", "At 09:00 on the 3rd to last day of the month"},
		{"0 9 * * MON; @hourly", "UTC", "At 09:00 on Monday; and every hour"},
	} {
		if got := mustParse(t, c[0], c[1]).Describe(); got != c[2] {
			t.Errorf("%q in %s:\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

func TestDescribeOnACalendar(t *testing.T) {
	t.Parallel()
	for onDayOff, want := range map[OnDayOff]string{
		Skip:     "At 09:00 every day; not on days off in calendar cn",
		Previous: "At 09:00 every day; a slot on a day off in calendar cn moves to the previous working day",
		Next:     "At 09:00 every day; a slot on a day off in calendar cn moves to the next working day",
	} {
		if got := mustParse(t, "0 9 * * *", "").On(mustCalendar(t, china), onDayOff).Describe(); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}
