package schedule

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A dialect is another scheduler's way to write a schedule.
type dialect struct {
	name string
	// translate reports whether the words are in the dialect, and gives our
	// spelling of them if it finds one.
	translate func(words []string, z *zone) (ours string, recognised bool)
	advice    string
}

var dialects = []dialect{
	{"AWS EventBridge's syntax", fromAWS, ""},
	{"Jenkins's syntax, whose H spreads the load", fromJenkins, ", and set jitter to spread tasks out"},
	{"Quartz's syntax, where a lone L is Saturday", fromQuartz, ""},
	{"a duration as Spring writes it", fromSpring, ""},
	{"systemd's calendar syntax", fromSystemd, ""},
}

// explainDialect replaces the error of a refused entry if it is written for another scheduler.
func explainDialect(text string, z *zone, err error) error {
	words := strings.Fields(text)
	if len(words) == 0 {
		return err
	}
	for _, d := range dialects {
		ours, recognised := d.translate(words, z)
		if !recognised {
			continue
		}
		fix := fmt.Sprintf("write %q", ours)
		if !parses(ours) || Check(ours) != nil {
			fix = `write five fields (minute, hour, day of month, month, day of week) such as "30 2 * * MON-FRI", ` +
				`or an interval such as "@every 5m"`
		}
		return fmt.Errorf("%q is %s; %s%s", strings.Join(words, " "), d.name, fix, d.advice)
	}
	return err
}

var (
	awsCall = regexp.MustCompile(`(?i)^(cron|rate|at) ?\( ?(.*?) ?\)$`)
	awsRate = regexp.MustCompile(`(?i)^(\d+) (?:(m)inute|(h)our|(d)ay)s?$`)
)

func fromAWS(words []string, z *zone) (string, bool) {
	call := awsCall.FindStringSubmatch(strings.Join(words, " "))
	if call == nil {
		// Its six fields start with the minute, so their "?" is where we have the hour or the month.
		if len(words) == 6 && (words[2] == "?") != (words[4] == "?") {
			return fromAWSFields(words), true
		}
		return "", false
	}
	switch strings.ToLower(call[1]) {
	case "cron":
		return fromAWSFields(strings.Fields(call[2])), true
	case "at":
		if at := exampleTime(call[2], z); strings.HasPrefix(at, call[2]) {
			return "@at " + at, true
		}
	case "rate":
		if rate := awsRate.FindStringSubmatch(call[2]); rate != nil {
			return "@every " + strings.ToLower(strings.Join(rate[1:], "")), true
		}
	}
	return "", true
}

func fromAWSFields(words []string) string {
	if len(words) != 6 {
		return ""
	}
	words = append([]string{"0"}, words...)
	if strings.EqualFold(words[weekday], "L") {
		words[weekday] = "SAT"
	}
	days, ok := nameDays(words[weekday], 1)
	if !ok {
		return ""
	}
	words[weekday] = days
	if words[year] == "*" {
		words = words[minute:year]
	}
	return strings.ReplaceAll(strings.Join(words, " "), "?", "*")
}

var jenkinsHash = regexp.MustCompile(`^H(?:\((\d+)-(\d+)\))?(/\d+)?$`)

func fromJenkins(words []string, _ *zone) (string, bool) {
	if len(words) != 5 {
		return "", false
	}
	recognised := false
	ours := make([]string, len(words))
	for i, word := range words {
		list := strings.Split(word, ",")
		for j, item := range list {
			match := jenkinsHash.FindStringSubmatch(item)
			if match == nil {
				continue
			}
			recognised = true
			switch low, high, step := match[1], match[2], match[3]; {
			case step == "":
				list[j] = cmp.Or(low, strconv.Itoa(fields[minute+field(i)].low))
			case low == "":
				list[j] = "*" + step
			default:
				list[j] = low + "-" + high + step
			}
		}
		ours[i] = strings.Join(list, ",")
	}
	return strings.Join(ours, " "), recognised
}

func fromQuartz(words []string, _ *zone) (string, bool) {
	if len(words) < 6 || !strings.EqualFold(words[weekday], "L") {
		return "", false
	}
	return replaceField(words, weekday, "SAT"), true
}

var isoDuration = regexp.MustCompile(`(?i)^(?:@every )?P(\d+D)?(?:T((?:\d+[HMS])+))?$`)

func fromSpring(words []string, _ *zone) (string, bool) {
	match := isoDuration.FindStringSubmatch(strings.Join(words, " "))
	if match == nil || match[1]+match[2] == "" {
		return "", false
	}
	return "@every " + strings.ToLower(match[1]+match[2]), true
}

var systemdWords = map[string]string{
	"minutely":     "* * * * *",
	"hourly":       "@hourly",
	"daily":        "@daily",
	"weekly":       "0 0 * * MON",
	"monthly":      "@monthly",
	"quarterly":    "0 0 1 1,4,7,10 *",
	"semiannually": "0 0 1 1,7 *",
	"yearly":       "@yearly",
	"annually":     "@yearly",
}

// systemdEvent matches "Mon..Fri *-*-* 09:00:00", of which each part may be left out.
var systemdEvent = regexp.MustCompile(strings.ReplaceAll(
	`^(?:((?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z.,-]*) )?(?:(?:(%)-)?(%)-(%) )?(?:(%):(%)(?::(%))? )?$`,
	"%", `[\d*.,/]+`))

func fromSystemd(words []string, _ *zone) (string, bool) {
	text, labelled := strings.CutPrefix(strings.ToUpper(strings.Join(words, " ")), "ONCALENDAR=")
	if ours, ok := systemdWords[strings.ToLower(text)]; ok {
		return ours, true
	}
	match := systemdEvent.FindStringSubmatch(text + " ")
	if match == nil {
		return "", labelled
	}
	var ours [len(fields)]string
	for i, f := range []field{weekday, year, month, monthDay, hour, minute, second} {
		omitted := "*"
		if f <= hour {
			omitted = "0"
		}
		ours[f] = cmp.Or(strings.ReplaceAll(match[1+i], "..", "-"), omitted)
		if n, ok := number(ours[f]); ok {
			ours[f] = strconv.Itoa(n)
		}
	}
	switch {
	case ours[monthDay] != "*" && ours[weekday] != "*": // systemd wants both to match
		return "", true
	case ours[year] != "*":
		return strings.Join(ours[:], " "), true
	case ours[second] != "0":
		return strings.Join(ours[:year], " "), true
	}
	return strings.Join(ours[minute:year], " "), true
}
