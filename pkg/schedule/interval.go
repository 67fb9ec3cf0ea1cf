package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/timetext"
)

// An interval fires every step seconds of real time, starting at first. Unless
// it is anchored, that is the Unix epoch, so that all nodes agree on its slots.
type interval struct {
	first, step int64
	anchored    bool
	zone        *zone
}

// A dayInterval fires at one time of day, every so many days of its zone.
type dayInterval struct {
	firstDay, days int64
	timeOfDay      int64
}

const maxIntervalDays = 3650

func parseEvery(args []string, z *zone) (entry, error) {
	from := slices.IndexFunc(args, func(word string) bool { return strings.EqualFold(word, "from") })
	if from < 0 {
		step, err := parseStep(strings.Join(args, " "))
		return &interval{step: step, zone: z}, err
	}
	step, err := parseStep(strings.Join(args[:from], " "))
	if err != nil {
		return nil, err
	}
	text := strings.Join(args[from+1:], " ")
	wall, instant, err := parseAnchor(text, z)
	switch {
	case err != nil:
		return nil, err
	case step%secondsPerDay != 0:
		return &interval{first: instant, step: step, anchored: true, zone: z}, nil
	case instant != z.instant(wall):
		return nil, fmt.Errorf("from %s: the clocks repeat that time, and whole days take the first of the two; "+
			"remove the offset", text)
	}
	return dayInterval{firstDay: dayOf(wall), days: step / secondsPerDay, timeOfDay: wall % secondsPerDay}, nil
}

// parseStep reads the duration of @every, in seconds.
func parseStep(text string) (int64, error) {
	if text == "" {
		return 0, errors.New("@every needs a duration; write one such as @every 90s")
	}
	if strings.Trim(text, "0123456789") == "" {
		return 0, fmt.Errorf("@every %[1]s has no unit; write %[1]ss, %[1]sm or %[1]sh", text)
	}
	d, err := timetext.Duration(text)
	seconds := int64(d / time.Second)
	switch {
	case err != nil:
		return 0, fmt.Errorf("@every: %q is not a duration; write one such as 90s, 20m, 1h30m or 7d, "+
			"and to choose its start add a time, as in @every 3d from 2027-03-02T15:00", text)
	case seconds < 1 || d%time.Second != 0:
		return 0, fmt.Errorf("@every %s: slots fall on whole seconds; write a whole number of them, 1s or more", text)
	case seconds > maxIntervalDays*secondsPerDay:
		return 0, fmt.Errorf("@every %s is longer than the limit of %dd; use @at for a single time",
			text, maxIntervalDays)
	}
	return seconds, nil
}

// parseAnchor reads the time after "from", as the zone's clocks show it and as an instant.
func parseAnchor(text string, z *zone) (wall, instant int64, err error) {
	t, hasOffset, err := timetext.Reading(text)
	if err != nil {
		return 0, 0, fmt.Errorf("from needs a date, or a date and a time, and %q is not that; "+
			"write it like from 2027-03-02T15:00", text)
	}
	wall, instant = t.Unix(), z.instant(t.Unix())
	if hasOffset {
		_, offset := t.In(z.location).Zone()
		wall, instant = t.Unix()+int64(offset), t.Unix()
	}
	switch {
	case t.Nanosecond() != 0:
		return 0, 0, fmt.Errorf("from %s: slots fall on whole seconds; remove the fraction", text)
	case wall < 0 || wall >= endOfYears:
		return 0, 0, fmt.Errorf("from %s is out of range; write a year from %d to %d", text, firstYear, lastYear)
	}
	return wall, instant, nil
}

// stepsBefore counts the terms of first, first+step and so on that are less than t.
func stepsBefore(t, first, step int64) int64 { return (max(t-first, 0) + step - 1) / step }

// stepFrom returns the first of those terms that is t or more.
func stepFrom(t, first, step int64) int64 { return first + stepsBefore(t, first, step)*step }

func (i *interval) next(from int64) int64 { return stepFrom(from, i.first, i.step) }

func (i *interval) count(from, to int64) int64 {
	return stepsBefore(to, i.first, i.step) - stepsBefore(from, i.first, i.step)
}

func (i *interval) nextDay(day int64) int64 { return nextDayOf(i, day) }

func (i *interval) appendDay(list []series, day int64) []series {
	return i.zone.appendRealTimes(list, day, i, i.step)
}

func (d dayInterval) nextDay(day int64) int64 { return stepFrom(day, d.firstDay, d.days) }

func (d dayInterval) appendDay(list []series, day int64) []series {
	if d.nextDay(day) != day {
		return list
	}
	return append(list, singleTime(d.timeOfDay))
}

// nextDayOf is nextDay for a rule in real time. No zone is a whole day from UTC.
func nextDayOf(r rule, day int64) int64 { return max(day, dayOf(r.next((day-1)*secondsPerDay))-1) }

// appendRealTimes appends a day's slots of a rule whose slots are step apart:
// one series for each offset that the zone has that day.
func (z *zone) appendRealTimes(list []series, day int64, r rule, step int64) []series {
	for _, p := range z.periodsFrom((day - 1) * secondsPerDay) {
		if p.start >= (day+2)*secondsPerDay {
			break
		}
		midnight := day*secondsPerDay - p.offset
		from := r.next(max(midnight, p.start)) - midnight
		to := min(secondsPerDay, p.end-midnight)
		if from < to {
			list = append(list, series{step: step, from: from, to: to, timing: realTime, offset: p.offset})
		}
	}
	return list
}
