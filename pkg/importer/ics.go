package importer

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// horizonYears is how many years after this one a feed's rules are followed by default.
const horizonYears = 5

// ICSOptions are the choices of a holiday feed's import. Today is required.
type ICSOptions struct {
	Name  string    // of the calendar; by default from the file's name
	Until time.Time // the last date that the feed covers, in UTC; by default as far as it reaches
	Today time.Time
}

// A Feed is an imported holiday feed.
type Feed struct {
	Calendar task.Calendar
	Names    map[string]string // of each of the calendar's dates and ranges, on one line
	Notices  []Notice
}

// A feed is an import in progress. Its dates are midnights in UTC.
type feed struct {
	ICSOptions
	report
	filename string

	from, horizon time.Time // rules are followed between these
	zone          *time.Location
	steps         int // taken through rules and ranges

	days     map[dayKind]map[time.Time]string // the name of each date
	lastDay  time.Time                        // that no endless rule gave
	repeated bool                             // some rule goes on past the horizon
}

// ICS imports an iCalendar feed of holidays. If any event is broken the error is Faults, naming each.
func ICS(filename string, data []byte, options ICSOptions) (Feed, error) {
	text, err := decode(data)
	if err != nil {
		return Feed{}, fmt.Errorf("%s: %w", filename, err)
	}
	f := &feed{
		ICSOptions: options,
		filename:   filename,
		from:       yearEnd(options.Today.Year()-2).AddDate(0, 0, 1), // last year too, for backfills
		horizon:    options.Until,
		days:       map[dayKind]map[time.Time]string{dayOff: {}, dayWorked: {}},
	}
	if f.horizon.IsZero() {
		f.horizon = yearEnd(options.Today.Year() + horizonYears)
	}
	events, err := f.readEvents(text)
	if err != nil {
		return Feed{}, fmt.Errorf("%s: %w", filename, err)
	}
	if err := f.addEvents(events); err != nil {
		return Feed{}, fmt.Errorf("%s: %w", filename, err)
	}
	if len(f.faults) > 0 {
		return Feed{}, f.faults
	}
	return f.finish()
}

func yearEnd(year int) time.Time { return time.Date(year, time.December, 31, 0, 0, 0, 0, time.UTC) }

func (f *feed) addEvents(events []*event) error {
	// A feed that marks its days off also lists festivals that are none.
	marksDaysOff := slices.ContainsFunc(events, func(e *event) bool { return e.kind == dayOff })
	leftOut := leftOut{}
	for _, e := range events {
		switch {
		case e.canceled:
			leftOut.add("canceled", e)
		case e.kind == observance:
			leftOut.add("observances and half days, which are worked", e)
		case e.kind == unmarked && marksDaysOff:
			leftOut.add("lacking this feed's mark for a day off", e)
		case e.days == 0:
			leftOut.add("not lasting whole days", e)
		case e.days > maxEventDays:
			leftOut.add("longer than a year", e)
		default:
			if err := f.addEvent(e); err != nil {
				return err
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(leftOut)) {
		f.notice(f.filename, "left out as %s: %s", reason, nameSome(leftOut[reason]))
	}
	return nil
}

// leftOut holds the names of the events that were left out for each reason.
type leftOut map[string][]string

func (l leftOut) add(reason string, e *event) { l[reason] = append(l[reason], e.name) }

// nameSome lists each name once, up to a screenful.
func nameSome(names []string) string {
	const maxNames = 100
	slices.Sort(names)
	names = slices.Compact(names)
	text := strings.Join(names[:min(len(names), maxNames)], "; ")
	if more := len(names) - maxNames; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text
}

func (f *feed) addEvent(e *event) error {
	starts, endless, err := f.occurrences(e)
	if err != nil {
		return err
	}
	f.repeated = f.repeated || endless
	if e.regional {
		f.notice(e.place, "this is a holiday only in some regions; take it out if yours is not one")
	}
	for _, start := range starts {
		if err := f.step(e.days); err != nil {
			return err
		}
		for i := range e.days {
			date := start.AddDate(0, 0, i)
			f.addDay(f.kindOn(date, e), date, e.name)
			if !endless && date.After(f.lastDay) {
				f.lastDay = date
			}
		}
	}
	return nil
}

// kindOn returns whether an event makes a date a day off or a working day.
func (f *feed) kindOn(date time.Time, e *event) dayKind {
	weekend := date.Weekday() == time.Saturday || date.Weekday() == time.Sunday
	switch {
	case e.kind == daySwapped && weekend:
		f.notice(e.place, "the name does not say whether %s is worked; as it is on a weekend, it is taken to be", day(date))
		return dayWorked
	case e.kind == dayWorked:
		return dayWorked
	}
	return dayOff
}

func (f *feed) addDay(kind dayKind, date time.Time, name string) {
	names := f.days[kind][date]
	switch {
	case names == "":
		names = name
	case !strings.Contains(names, name):
		names = shorten(names+", "+name, maxEventName)
	}
	f.days[kind][date] = names
}

func day(date time.Time) string { return date.Format(time.DateOnly) }

func sortedDates(days map[time.Time]string) []time.Time {
	return slices.SortedFunc(maps.Keys(days), time.Time.Compare)
}

func (f *feed) finish() (Feed, error) {
	for _, date := range sortedDates(f.days[dayWorked]) {
		if name, both := f.days[dayOff][date]; both {
			delete(f.days[dayOff], date)
			f.notice(f.filename, "%s is marked as worked, so it is left out of %s", day(date), name)
		}
	}
	if len(f.days[dayOff])+len(f.days[dayWorked]) == 0 {
		f.fault(f.filename, "found no holiday; the feed needs events that last whole days")
		return Feed{}, append(Faults(f.Notices), f.faults...)
	}
	names := map[string]string{}
	calendar := task.Calendar{
		Name:     f.calendarName(),
		Holidays: joinDays(f.days[dayOff], names),
		Workdays: joinDays(f.days[dayWorked], names),
		Until:    day(f.until()),
	}
	var errs []error
	for _, problem := range calendar.Validate() {
		errs = append(errs, fmt.Errorf("%s: %s", f.filename, problem))
	}
	if len(errs) > 0 {
		return Feed{}, errors.Join(errs...)
	}
	f.notice(f.filename, "a feed names no weekend, so it is Saturday and Sunday; set weekend if yours is another")
	return Feed{calendar, names, f.Notices}, nil
}

func (f *feed) calendarName() string {
	if f.Name != "" {
		return f.Name
	}
	base := filepath.Base(f.filename)
	name := slugify(strings.TrimSuffix(base, filepath.Ext(base)))
	if f.filename == "<stdin>" || len((&task.Calendar{Name: name}).Validate()) > 0 {
		return "holidays"
	}
	return name
}

// joinDays lists the dates, with a range for each run of days of one name, and adds their names.
func joinDays(days map[time.Time]string, names map[string]string) (items []string) {
	for dates := sortedDates(days); len(dates) > 0; {
		first, length := dates[0], 1
		for days[first.AddDate(0, 0, length)] == days[first] {
			length++
		}
		item := day(first)
		if length > 1 {
			item += ".." + day(dates[length-1])
		}
		items = append(items, item)
		names[item] = days[first]
		dates = dates[length:]
	}
	return items
}

// until returns the last date for which the feed seems complete, and tells why.
func (f *feed) until() time.Time {
	if f.repeated {
		f.notice(f.filename, "repeating events are written out from %s to %s", day(f.from), day(f.horizon))
	}
	reach := f.lastDay
	// A feed that ends earlier in a year may hold only a part of it, such as New Year's Day.
	if reach.Month() >= time.October {
		reach = yearEnd(reach.Year())
	}
	// Beside endless rules, the one-off days of past years say nothing of a feed's reach.
	byRules := f.repeated && (reach.Year() < f.Today.Year() || reach.After(f.horizon))
	switch {
	case !f.Until.IsZero():
		if !byRules && f.Until.After(reach) {
			f.notice(f.filename, "the feed lists no date after %s, so it may not be complete until %s",
				day(f.lastDay), day(f.Until))
		}
		return f.Until
	case byRules:
		return f.horizon
	case day(reach) < day(f.Today):
		f.notice(f.filename, "the feed ends on %s, which is past; fetch a newer one", day(f.lastDay))
	default:
		f.notice(f.filename, "the last date that the feed lists is %s, so until is %s; pass --until if you know better",
			day(f.lastDay), day(reach))
	}
	return reach
}
