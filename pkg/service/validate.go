package service

import (
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// validate finds the faults that need no database.
func validate(defs *task.Definitions) []task.Fault {
	return append(placeholders(defs), defs.Validate()...)
}

// pastOneOffs refuses an @at that could never run, unless the task had it
// already: a file stays good after its one-off has run.
func pastOneOffs(now task.Time, defs *task.Definitions, stored map[string]*task.Spec) (faults []task.Fault) {
	for i := range defs.Tasks {
		spec := &defs.Tasks[i]
		if before := stored[spec.Name]; spec.Schedule == "" || before != nil && before.Schedule == spec.Schedule {
			continue
		}
		parsed, err := schedule.Parse(spec.Schedule, spec.Timezone)
		if err != nil {
			continue // validate reports it
		}
		if at, once := parsed.OneOff(); once && task.At(at) <= now {
			faults = append(faults, fault(task.SectionTasks, i, spec.Name, "schedule",
				"is in the past, so the task would never run; give a time after %s", now.Std().Format(time.RFC3339)))
		}
	}
	return faults
}

// unknownNames finds parents and channels that are neither given nor stored.
func unknownNames(defs *task.Definitions, storedTasks map[string]*task.Spec, storedChannels []task.Channel) (faults []task.Fault) {
	tasks, channels := byName(defs.Tasks, specName), byName(slices.Concat(defs.Channels, storedChannels), channelName)
	for i := range defs.Tasks {
		spec := &defs.Tasks[i]
		checkParents := func(field string, parents []string) {
			for _, parent := range parents {
				if tasks[parent] == nil && storedTasks[parent] == nil {
					faults = append(faults, fault(task.SectionTasks, i, spec.Name, field,
						"names %s, and there would be no such task; correct the name or add that task", task.Quote(parent)))
				}
			}
		}
		checkParents("after", spec.After)
		checkParents("after_failure", spec.AfterFailure)
		for _, channel := range spec.Notify {
			if channels[channel] == nil {
				faults = append(faults, fault(task.SectionTasks, i, spec.Name, "notify",
					"names %s, and there would be no such channel; correct the name or add it under channels", task.Quote(channel)))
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
			faults = append(faults, task.Fault{Section: task.SectionTasks, Index: i, Name: given[0], Problem: cycle.Problem(&defs.Tasks[i])})
		}
	}
	return faults, nil
}
