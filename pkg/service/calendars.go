package service

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// calendarPlan is the calendars' part of a plan.
type calendarPlan struct {
	changes []change[task.Calendar]
	stored  []store.Calendar // those that the definitions name, or all with prune
	// By name. One that an apply leaves alone is the same value in both.
	before, after map[string]*task.ParsedCalendar
}

func calendarName(c *task.Calendar) string { return c.Name }

func calendarDefinition(c store.Calendar) task.Calendar { return c.Calendar }

func planCalendars(tx *store.Tx, defs *task.Definitions, prune bool) (p calendarPlan, err error) {
	if prune {
		p.stored, err = tx.Calendars()
	} else {
		p.stored, err = tx.NamedCalendars(namedCalendars(defs))
	}
	if err != nil {
		return p, err
	}
	stored := byName(convert(p.stored, calendarDefinition), calendarName)
	p.changes = compare(stored, defs.Calendars, calendarName, storedAlike, prune)
	p.before = map[string]*task.ParsedCalendar{}
	for _, c := range p.stored {
		p.before[c.Name] = c.Parsed
	}
	p.after = maps.Clone(p.before)
	for _, c := range p.changes {
		if c.After == nil {
			delete(p.after, c.Name)
		} else {
			p.after[c.Name] = c.After.Parsed()
		}
	}
	return p, nil
}

func namedCalendars(defs *task.Definitions) []string {
	names := map[string]bool{}
	for i := range defs.Tasks {
		names[defs.Tasks[i].Calendar] = true
	}
	for i := range defs.Calendars {
		names[defs.Calendars[i].Name] = true
	}
	delete(names, "")
	return slices.Collect(maps.Keys(names))
}

// written returns the calendars that are new or changed.
func (p *calendarPlan) written() (calendars []task.Calendar) {
	for _, c := range p.changes {
		if c.After != nil {
			calendars = append(calendars, *c.After)
		}
	}
	return calendars
}

// slotCheck finds the schedules that an apply would leave without a slot. That takes
// a walk through the years, so it is done once for all the tasks of one timing.
type slotCheck struct {
	*calendarPlan
	now   task.Time
	found map[task.Timing]error
}

// check passes a task that keeps its timing and has no slot left already.
func (c *slotCheck) check(spec *task.Spec, keepsTiming bool) error {
	before, after := c.before[spec.Calendar], c.after[spec.Calendar]
	if after == nil || keepsTiming && before == after || before != after && after.Unreadable != nil {
		return nil // nothing changes, or another check tells of the calendar
	}
	timing := spec.Timing()
	err, known := c.found[timing]
	if !known {
		err = timing.CheckCalendar(after, c.now)
		c.found[timing] = err
	}
	if err != nil && keepsTiming && timing.CheckCalendar(before, c.now) != nil {
		return nil
	}
	return err
}

// strandedTasks refuses a change to a calendar that takes the last slot from a
// task that the definitions leave as it is.
func (c *slotCheck) strandedTasks(tx *store.Tx, defs *task.Definitions) (faults []task.Fault, err error) {
	var given map[string]*task.Spec
	for _, change := range c.changes {
		if change.Action != api.ActionUpdate {
			continue
		}
		if given == nil {
			given = byName(defs.Tasks, specName)
		}
		users, err := tx.SpecsOnCalendar(change.Name)
		if err != nil {
			return nil, err
		}
		for _, user := range users {
			if given[user.Spec.Name] != nil {
				continue
			}
			if err := c.check(user.Spec, true); err != nil {
				i := slices.IndexFunc(defs.Calendars, func(c task.Calendar) bool { return c.Name == change.Name })
				faults = append(faults, fault(task.SectionCalendars, i, change.Name, "",
					"would leave task %s with no slot, so change that task as well: %v", task.Quote(user.Spec.Name), err))
			}
			if len(faults) > MaxFaults {
				return faults, nil
			}
		}
	}
	return faults, nil
}

// auditCalendars tells of the dates that came and went, since the lists are too long to quote.
func auditCalendars(by Caller, changes []change[task.Calendar]) []store.AuditEntry {
	return convert(changes, func(c change[task.Calendar]) store.AuditEntry {
		before, after := cmp.Or(c.Before, new(task.Calendar)), cmp.Or(c.After, new(task.Calendar))
		var parts []string
		note := func(label string, values []string) {
			if len(values) > 0 {
				parts = append(parts, label+": "+shorten(strings.Join(values, ", ")))
			}
		}
		if from, to := weekendText(before), weekendText(after); from != to {
			parts = append(parts, fmt.Sprintf("weekend: %s -> %s", from, to))
		}
		note("holidays added", without(after.Holidays, before.Holidays))
		note("holidays removed", without(before.Holidays, after.Holidays))
		note("workdays added", without(after.Workdays, before.Workdays))
		note("workdays removed", without(before.Workdays, after.Workdays))
		if before.Until != after.Until {
			parts = append(parts, fmt.Sprintf("until: %s -> %s", cmp.Or(before.Until, "unset"), cmp.Or(after.Until, "unset")))
		}
		return by.did("calendar."+string(c.Action), c.Name, strings.Join(parts, "; "))
	})
}

func weekendText(c *task.Calendar) string {
	if c.Weekend == nil {
		return "unset"
	}
	return "[" + strings.Join(c.Weekend, ", ") + "]"
}

func without(list, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(list), func(text string) bool {
		_, found := slices.BinarySearch(others, text)
		return found
	})
}
