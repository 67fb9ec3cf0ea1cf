package importer

import (
	"errors"
	"strings"
	"time"

	"github.com/teambition/rrule-go"

	"github.com/tickrun/tickrun/pkg/task"
)

const (
	// maxSteps bounds the days that an import goes through.
	maxSteps = 2_000_000
	// barrenRuleSteps is the price of a rule that runs dry, which the library follows to the year 9999.
	barrenRuleSteps = maxSteps / 10
)

var errBadRule = errors.New("the rule cannot be followed")

func (f *feed) step(count int) error {
	f.steps += count
	if f.steps > maxSteps {
		return errors.New("the feed repeats too much for a list of holidays; take out the events that are none")
	}
	return nil
}

// occurrences returns the first date of each time that an event takes place,
// and whether its rules go on past the horizon.
func (f *feed) occurrences(e *event) (starts []time.Time, endless bool, err error) {
	dates := e.added
	if len(e.rules) == 0 || !e.start.Before(f.from) {
		dates = append(dates, e.start)
	}
	for _, text := range e.rules {
		repeats, goesOn, err := f.follow(text, e.start)
		if errors.Is(err, errBadRule) {
			f.notice(e.place, "the rule %s cannot be followed, so its repeats are left out; add them by hand", task.Quote(text))
			continue
		}
		if err != nil {
			return nil, false, err
		}
		dates = append(dates, repeats...)
		endless = endless || goesOn
	}
	excepted := map[time.Time]bool{}
	for _, date := range e.excepted {
		excepted[date] = true
	}
	for _, date := range dates {
		if !excepted[date] {
			starts = append(starts, date)
		}
	}
	return starts, endless, nil
}

func parseRule(text string, start time.Time) (*rrule.RRule, bool) {
	options, err := rrule.StrToROption(strings.TrimSuffix(strings.ToUpper(text), ";"))
	if err != nil || options.Freq > rrule.DAILY {
		return nil, false
	}
	options.Dtstart = start
	options.Byhour, options.Byminute, options.Bysecond = nil, nil, nil
	if options.Until.IsZero() {
		options.Until = yearEnd(9999) // or the library stops 290 years after the start, which Outlook puts in 1601
	}
	rule, err := rrule.NewRRule(*options)
	return rule, err == nil
}

// follow returns a rule's dates up to the horizon, and whether it has more.
func (f *feed) follow(text string, start time.Time) (dates []time.Time, goesOn bool, err error) {
	// The library panics on some rules that name no date, such as a month's 53rd Monday.
	defer func() {
		if recover() != nil {
			err = errBadRule
		}
	}()
	rule, ok := parseRule(text, start)
	if !ok {
		return nil, false, errBadRule
	}
	next := rule.Iterator()
	for count := 0; ; count++ {
		date, ok := next()
		switch {
		case !ok && count == 0:
			return nil, false, f.step(barrenRuleSteps)
		case !ok || date.After(f.horizon):
			return dates, ok, nil
		case !date.Before(f.from):
			dates = append(dates, date)
		}
		if err := f.step(1); err != nil {
			return nil, false, err
		}
	}
}
