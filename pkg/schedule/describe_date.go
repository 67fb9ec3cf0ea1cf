package schedule

import (
	"slices"
	"strings"
)

// describeDates words the days, months and years. It returns "" for all of them.
func describeDates(e expression) string {
	monthDays, weekdays := monthDay.selected(e), weekday.selected(e)
	months, years := month.selected(e), year.selected(e)
	anyMonthDay, anyWeekday := monthDays.all(), weekdays.all()
	if e.eitherDay() && (anyMonthDay || anyWeekday) {
		anyMonthDay, anyWeekday = true, true
	}
	monthNames, inMonths := "the month", ""
	if !months.all() {
		monthNames = join(months.words(), "and")
		inMonths = " in " + monthNames
	}

	var text string
	switch special := specialDays(weekday, e); {
	case anyMonthDay && anyWeekday:
		text = inMonths
	case anyWeekday:
		text = "on " + monthDayWords(monthDays, e) + " of " + monthNames
	case anyMonthDay && len(weekdays.values) == 0:
		text = "on " + join(special, "and") + " of " + monthNames
	case anyMonthDay:
		text = "on " + join(append(weekdays.words(), special...), "and") + inMonths
	case e.eitherDay():
		text = "on " + monthDayWords(monthDays, e) + " of the month and on " +
			join(append(weekdays.words(), special...), "and")
		if inMonths != "" {
			text += "," + inMonths
		}
	default:
		text = "on " + monthDayWords(monthDays, e) + " of " + monthNames + ", if that is "
		if len(weekdays.values) > 0 {
			text += "a "
		}
		text += join(append(weekdays.words(), special...), "or")
	}

	if stepped := years.stepped("year", ""); stepped != "" {
		text += " in " + stepped
	} else if !years.all() {
		text += " in " + join(years.words(), "and")
	}
	return strings.TrimSpace(text)
}

func monthDayWords(days selection, e expression) string {
	words := days.words()
	if stepped := days.stepped("day", "the "); stepped != "" {
		words = []string{stepped}
	} else if len(words) > 0 {
		words[0] = "the " + words[0]
	}
	return join(append(words, specialDays(monthDay, e)...), "and")
}

// specialDays words a day field's L, W and # terms.
func specialDays(f field, e expression) (words []string) {
	for item := range strings.SplitSeq(e[f].text, ",") {
		var word string
		switch t, _ := f.parseTerm(item); t.form { // it parsed before
		case span:
			continue
		case lastDay:
			word = "the last day"
		case beforeLastDay:
			word = "the last day"
			if t.low > 0 {
				word = "the " + ordinal(t.low+1) + " to last day"
			}
		case lastMonToFri:
			word = "the last weekday"
		case nearestMonToFri:
			word = "the weekday nearest the " + f.word(t.low)
		case lastOfWeekday:
			word = "the last " + f.word(t.low)
		case nthOfWeekday:
			word = "the " + []string{"first", "second", "third", "fourth", "fifth"}[t.step-1] + " " + f.word(t.low)
		}
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}
