package service

import (
	"slices"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// validate normalizes the definitions, and finds the faults that need no database.
func validate(defs *task.Definitions) []task.Fault {
	defs.Normalize()
	return append(defs.Placeholders(), defs.Validate()...)
}

// misreadCommands refuses only what is new, so that a file stays good after an upgrade.
func misreadCommands(defs *task.Definitions, stored map[string]*task.Spec) (faults []task.Fault) {
	for i := range defs.Tasks {
		spec := &defs.Tasks[i]
		for _, problem := range spec.Misreadings(stored[spec.Name]) {
			faults = append(faults, task.Fault{Section: task.SectionTasks, Index: i, Name: spec.Name, Problem: problem})
		}
	}
	return faults
}

// unknownNames finds the tasks, channels and calendars that tasks refer to and
// that are neither given nor stored.
func unknownNames(
	defs *task.Definitions,
	tasks map[string]*task.Spec, channels []task.Channel, calendars map[string]*task.ParsedCalendar,
) (faults []task.Fault) {
	givenTasks := byName(defs.Tasks, specName)
	allChannels := byName(slices.Concat(defs.Channels, channels), channelName)
	exists := map[string]func(name string) bool{
		task.SectionTasks:     func(name string) bool { return givenTasks[name] != nil || tasks[name] != nil },
		task.SectionChannels:  func(name string) bool { return allChannels[name] != nil },
		task.SectionCalendars: func(name string) bool { return calendars[name] != nil },
	}
	for _, f := range task.Fields() {
		if f.Refers == "" {
			continue
		}
		for i := range defs.Tasks {
			spec := &defs.Tasks[i]
			for _, name := range slices.DeleteFunc(f.Texts(spec), exists[f.Refers]) {
				faults = append(faults, fault(task.SectionTasks, i, spec.Name, f.Path,
					"names %s, and there would be no such %s; correct the name or add it under %s",
					task.Quote(name), task.EntryNoun(f.Refers), f.Refers))
			}
		}
	}
	return faults
}

// cyclesThroughStored finds the cycles that given tasks close with stored
// ones. Those among the given alone are validate's.
func cyclesThroughStored(tx *store.Tx, defs *task.Definitions) (faults []task.Fault, err error) {
	if !slices.ContainsFunc(defs.Tasks, func(s task.Spec) bool { return len(s.After)+len(s.AfterFailure) > 0 }) {
		return nil, nil
	}
	parents, err := tx.Chains()
	if err != nil {
		return nil, err
	}
	index := make(map[string]int, len(defs.Tasks))
	for i := range defs.Tasks {
		index[defs.Tasks[i].Name], parents[defs.Tasks[i].Name] = i, defs.Tasks[i].Parents()
	}
	for _, cycle := range task.CheckChains(parents) {
		given := slices.DeleteFunc(slices.Clone(cycle), func(name string) bool { _, ok := index[name]; return !ok })
		if len(given) > 0 && len(given) < len(cycle) {
			i := index[given[0]]
			problem := cycle.Problem(&defs.Tasks[i])
			faults = append(faults, task.Fault{Section: task.SectionTasks, Index: i, Name: given[0], Problem: problem})
		}
	}
	return faults, nil
}
