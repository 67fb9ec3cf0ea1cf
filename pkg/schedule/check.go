package schedule

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An AmbiguousError refuses a schedule that other schedulers would run on other days.
type AmbiguousError struct {
	// Keep is the whole expression, respelled to pass Check with the slots that Parse gives it.
	Keep    string
	message string
}

func (e *AmbiguousError) Error() string { return e.message }

// Check refuses, with an *AmbiguousError, what Parse reads one way and Quartz or
// Spring another. It is for new and changed definitions: stored ones keep their
// slots. An expression that does not parse is left for Parse to refuse.
func Check(expr string) error {
	if len(expr) > MaxLength {
		return nil
	}
	var first error
	texts := strings.Split(expr, ";")
	kept := make([]string, len(texts))
	for i, text := range texts {
		keep, err := checkEntry(strings.Fields(text))
		kept[i] = keep
		if err != nil && first == nil {
			first = inList(err, i, texts)
		}
	}
	if first == nil {
		return nil
	}
	return &AmbiguousError{Keep: strings.Join(kept, "; "), message: first.Error()}
}

// checkEntry returns a spelling that keeps an entry's slots, and why it needs one.
func checkEntry(words []string) (keep string, err error) {
	keep = strings.Join(words, " ")
	// Five fields are cron's own, and mean the same everywhere.
	if len(words) < 6 {
		return keep, nil
	}
	e, err := parseExpression(keep)
	switch {
	case err != nil:
	case words[monthDay] == "?":
		return checkDayNumbers(words, e)
	case e.eitherDay():
		return checkBothDays(words, e)
	}
	return keep, nil
}

// checkDayNumbers finds days of week that Quartz, whose mark is the "?", counts from Sunday as 1.
func checkDayNumbers(words []string, e expression) (keep string, err error) {
	quartzDays, ok := nameDays(words[weekday], 1)
	if !ok {
		return strings.Join(words, " "), nil
	}
	quartz := replaceField(words, weekday, quartzDays)
	other, err := parseExpression(quartz)
	if err != nil || other[weekday].days == e[weekday].days {
		return strings.Join(words, " "), nil
	}
	cronDays, _ := nameDays(words[weekday], 0)
	keep = replaceField(words, weekday, cronDays)
	return keep, fmt.Errorf("day of week %q is ambiguous: it is %s in Quartz and xxl-job, but %s in Spring and cron; "+
		"write %q for Quartz's days, or %q for cron's, which a stored task has now",
		words[weekday], weekdayWords(other), weekdayWords(e), quartz, keep)
}

func weekdayWords(e expression) string {
	return join(append(weekday.selected(e).words(), specialDays(weekday, e)...), "and")
}

var dayNumbers = regexp.MustCompile(`^(\d+|[A-Z]{3}(?:[A-Z]*DAY)?)(?:-(\d+|[A-Z]+))?([L#/].*)?$`)

// nameDays respells a day of week field in names, given the number of Sunday.
// It reports false if a number is no day in that counting.
func nameDays(text string, sunday int) (string, bool) {
	list := strings.Split(strings.ToUpper(text), ",")
	for i, item := range list {
		match := dayNumbers.FindStringSubmatch(item)
		if match == nil {
			continue
		}
		var days []int
		for _, bound := range match[1:3] {
			if bound == "" {
				continue
			}
			day, err := weekday.parseValue(bound)
			if _, numeric := number(bound); numeric {
				day -= sunday
			}
			if err != nil || day < 0 {
				return "", false
			}
			days = append(days, day)
		}
		list[i] = nameDayRange(days, match[3])
	}
	return strings.Join(list, ","), true
}

// nameDayRange spells one day or a range of two, before a suffix such as "L", "#2" or "/2".
func nameDayRange(days []int, suffix string) string {
	if len(days) == 1 {
		return weekday.abbreviation(days[0]) + suffix
	}
	t := term{low: days[0], high: days[1], step: 1}
	if step, ok := number(strings.TrimPrefix(suffix, "/")); ok && step > 0 {
		t.step = step
	}
	switch {
	case t.low == 0 && t.high == 7: // SUN-SUN would be one day
		t.high = 6
	case t.low > t.high && t.low < 7 && t.high > 0:
		return weekday.unwrap(t, true)
	}
	return weekday.abbreviation(t.low) + "-" + weekday.abbreviation(t.high) + suffix
}

// checkBothDays finds two day fields, of which Spring wants both to match and cron either.
func checkBothDays(words []string, e expression) (keep string, err error) {
	if e[monthDay].days == e[weekday].days {
		return strings.Join(words, " "), nil
	}
	var either []string
	for _, f := range []field{weekday, monthDay} {
		// A half that never fires, such as 30 February, adds nothing and would be refused.
		if half := replaceField(words, f, "*"); parses(half) {
			either = append(either, half)
		}
	}
	keep = strings.Join(either, "; ")
	if keep == "" {
		return strings.Join(words, " "), nil
	}
	both := "for one weekday of the month write * and a form like SAT#1"
	if nth := nthDays(e); nth != "" {
		anyDay := strings.Fields(replaceField(words, monthDay, "*"))
		both = fmt.Sprintf("write %q for Spring's days", replaceField(anyDay, weekday, nth))
	}
	return keep, fmt.Errorf("the two day fields are ambiguous: "+
		"Spring runs on %[1]s of the month only if that is %[2]s, but cron on %[1]s and also on %[2]s; "+
		"%[3]s, or %[4]q for cron's, which a stored task has now",
		monthDayWords(monthDay.selected(e), e), weekdayWords(e), both, keep)
}

// nthDays spells the days that match both day fields with #, or returns "" if it cannot.
func nthDays(e expression) string {
	var list []string
	for _, day := range weekday.selected(e).values {
		for nth := 1; nth <= 5; nth++ {
			if e[monthDay].values.has(7*nth - 6) {
				list = append(list, weekday.abbreviation(day)+"#"+strconv.Itoa(nth))
			}
		}
	}
	if len(list) == 0 {
		return ""
	}
	text := strings.Join(list, ",")
	spelled, _ := weekday.parse(text) // it is made of valid items
	for shape, days := range spelled.days {
		if days != e[monthDay].days[shape]&e[weekday].days[shape] {
			return ""
		}
	}
	return text
}

// replaceField joins the words of six or seven fields, with one of them changed.
func replaceField(words []string, f field, text string) string {
	words = slices.Clone(words)
	words[f] = text
	return strings.Join(words, " ")
}

// parses reports whether a spelling that an error would offer is itself accepted.
func parses(expr string) bool {
	utc, _ := loadZone("UTC") // it needs no file
	_, err := parseEntry(expr, utc)
	return err == nil
}
