package importer

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tickrun/tickrun/pkg/schedule"
)

// The places of the day fields among cron's five.
const monthDay, weekday = 2, 4

// cutFields splits off count words, and joins them with single spaces.
func cutFields(text string, count int) (expr, rest string) {
	words := make([]string, count)
	for i := range words {
		words[i], text = cutWord(text)
	}
	return strings.Join(words, " "), text
}

var endsInYear = regexp.MustCompile(` ([*?]|\d{4})[\d,/-]*$`)

// cutSchedule splits off a macro or the time fields.
func cutSchedule(text string, cron Cron) (expr, rest string) {
	if strings.HasPrefix(text, "@") {
		return cutFields(text, 1)
	}
	if cron == CronSupercronic {
		// It takes as many fields as it can read.
		for _, count := range []int{7, 6} {
			expr, rest = cutFields(text, count)
			if rest == "" || !endsInYear.MatchString(expr) {
				continue
			}
			_, err := schedule.Parse(fromSupercronic(expr), "")
			if err == nil || errors.Is(err, schedule.ErrNeverFires) {
				return expr, rest
			}
		}
	}
	return cutFields(text, 5)
}

// translateSchedule returns an expression with the times that cron gives to written.
func translateSchedule(written string, cron Cron) string {
	switch {
	case strings.HasPrefix(written, "@"):
		return written
	case cron == CronBusyBox:
		return fromBusyBox(written)
	case cron == CronSupercronic:
		return unambiguous(fromSupercronic(written))
	}
	return written
}

// unambiguous respells what a node would refuse as meaning other days in Quartz or Spring.
func unambiguous(expr string) string {
	if ambiguous, ok := errors.AsType[*schedule.AmbiguousError](schedule.Check(expr)); ok {
		return ambiguous.Keep
	}
	return expr
}

// fromSupercronic allows for its sixth field, which is the year and not the second.
func fromSupercronic(written string) string {
	fields := strings.Fields(written)
	if len(fields) == 6 {
		fields = slices.Insert(fields, 0, "0")
	}
	if len(fields) == 7 {
		takeEitherDay(fields[1:])
	} else if len(fields) == 5 {
		takeEitherDay(fields)
	}
	return strings.Join(fields, " ")
}

// takeEitherDay respells a step such as */2 beside another day field. With the
// star, a task would want both fields to match.
func takeEitherDay(fields []string) {
	everyDay := func(field string) bool { return field == "*" || field == "?" }
	if everyDay(fields[monthDay]) || everyDay(fields[weekday]) {
		return
	}
	fields[monthDay] = strings.ReplaceAll(fields[monthDay], "*/", "1-31/")
	fields[weekday] = strings.ReplaceAll(fields[weekday], "*/", "0-6/")
}

// A busyBoxField is the circle of values that BusyBox walks for one field.
type busyBoxField struct {
	first, size int
	names       string
}

var busyBoxFields = [...]busyBoxField{
	{0, 60, ""},
	{0, 24, ""},
	{0, 32, ""}, // with a day 0, so */2 is the even days
	{1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
	{0, 7, "sun mon tue wed thu fri sat"},
}

// fromBusyBox lists the values of each field that BusyBox reads unlike cron:
//
//	*/2   in the day of month is the even days
//	5/10  is 5 alone
//	22-2  wraps around
//	0-6   in the day of week leaves the choice to the day of month
func fromBusyBox(written string) string {
	fields := strings.Fields(written)
	for i, text := range fields {
		values, differs := busyBoxFields[i].read(strings.ToLower(text))
		if i == monthDay && slices.Contains(values, 0) {
			differs = true
			values = values[1:]
			if len(values) == 31 {
				fields[i] = "*"
				continue
			}
		}
		switch {
		case i == weekday && len(values) == 7 && fields[monthDay] != "*":
			fields[i] = "*"
		case differs && len(values) > 0:
			fields[i] = list(values, ",")
		}
	}
	takeEitherDay(fields)
	return strings.Join(fields, " ")
}

var busyBoxItem = regexp.MustCompile(`^(?:\*|(\w+)(?:-(\w+))?)(?:/([1-9]\d?))?$`)

// read returns a field's values in order, or none if BusyBox has no use for it.
// It also reports whether an item wraps around or has a step without a range.
func (f busyBoxField) read(text string) (values []int, differs bool) {
	for item := range strings.SplitSeq(text, ",") {
		match := busyBoxItem.FindStringSubmatch(item)
		if match == nil {
			return nil, false
		}
		low, high := 0, f.size-1
		if match[1] != "" {
			low, high = f.index(match[1]), f.index(match[1])
		}
		if match[2] != "" {
			high = f.index(match[2])
		}
		if low < 0 || high < 0 {
			return nil, false
		}
		step, _ := strconv.Atoi(match[3]) // digits, or absent
		differs = differs || low > high || low == high && step > 0
		for offset := 0; offset <= (high-low+f.size)%f.size; offset += max(step, 1) {
			values = append(values, f.first+(low+offset)%f.size)
		}
	}
	slices.Sort(values)
	return slices.Compact(values), differs
}

// index returns the place of a number or name on the circle, or -1.
func (f busyBoxField) index(text string) int {
	number, err := strconv.Atoi(text)
	if err != nil {
		return slices.Index(strings.Fields(f.names), text)
	}
	if number < f.first || number >= f.first+f.size {
		return -1
	}
	return number - f.first
}

// sundayAsSeven matches five fields whose last has a 7 as a day.
var sundayAsSeven = regexp.MustCompile(`[ ,-]7([,/-]\S*)?$`)
