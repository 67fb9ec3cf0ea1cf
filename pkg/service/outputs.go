package service

import (
	"cmp"
	"slices"

	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// unclearOutputs finds the references to outputs that the changes would leave
// unknown or ambiguous, also in tasks that are stored and not given.
func unclearOutputs(
	tx *store.Tx, defs *task.Definitions, changes []change[task.Spec], prune bool,
) (faults []task.Fault, err error) {
	var changed []string
	for _, c := range changes {
		if c.After != nil && bearsOnOutputs(c.Before, c.After) {
			changed = append(changed, c.Name)
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	specs := byName(defs.Tasks, specName)
	var descendants []task.Spec
	if !prune {
		if descendants, err = addRelatives(tx, specs, changed); err != nil {
			return nil, err
		}
	}
	for i := range defs.Tasks {
		for _, u := range defs.Tasks[i].UnclearOutputs(specs) {
			faults = append(faults, fault(task.SectionTasks, i, defs.Tasks[i].Name, u.Path, "%s", u.Message()))
		}
	}
	for i := range descendants {
		for _, u := range descendants[i].UnclearOutputs(specs) {
			name := nearestChanged(&descendants[i], specs, changed)
			index := slices.IndexFunc(defs.Tasks, func(s task.Spec) bool { return s.Name == name })
			faults = append(faults, fault(task.SectionTasks, index, name, "outputs",
				"this change would break task %s, where %s", task.Quote(descendants[i].Name), u.Message()))
		}
	}
	return faults, nil
}

// bearsOnOutputs reports whether a change can alter what an output's name means anywhere.
func bearsOnOutputs(before, after *task.Spec) bool {
	if len(after.After)+len(after.AfterFailure) > 0 && after.Uses(secret.Output) {
		return true
	}
	// A new task has no descendants but those that were changed to follow it.
	if before == nil {
		return false
	}
	return !slices.Equal(before.Outputs, after.Outputs) || !slices.Equal(before.Parents(), after.Parents())
}

// addRelatives adds to specs the stored descendants of the changed tasks, and
// the ancestors of all those. It returns the descendants that it added.
func addRelatives(tx *store.Tx, specs map[string]*task.Spec, changed []string) (added []task.Spec, err error) {
	parents, err := tx.Chains()
	if err != nil {
		return nil, err
	}
	for name, spec := range specs {
		parents[name] = spec.Parents()
	}
	children := map[string][]string{}
	for child, names := range parents {
		for _, parent := range names {
			children[parent] = append(children[parent], child)
		}
	}
	descendants := task.Reach(changed, func(name string) []string { return children[name] })
	readers := slices.Clone(descendants)
	for name := range specs {
		if len(parents[name]) > 0 {
			readers = append(readers, name)
		}
	}
	relatives := task.Reach(readers, func(name string) []string { return parents[name] })
	isGiven := func(name string) bool { return specs[name] != nil }
	descendants = slices.DeleteFunc(descendants, isGiven)
	stored, err := tx.Specs(slices.DeleteFunc(relatives, isGiven), nil)
	for _, s := range stored {
		specs[s.Spec.Name] = s.Spec
	}
	slices.Sort(descendants)
	for _, name := range descendants {
		if spec := specs[name]; spec != nil {
			added = append(added, *spec)
		}
	}
	return added, err
}

// nearestChanged names the change that a stored task's fault is laid to.
func nearestChanged(spec *task.Spec, specs map[string]*task.Spec, changed []string) string {
	parentsOf := func(name string) []string { return cmp.Or(specs[name], &task.Spec{}).Parents() }
	ancestors := task.Reach(spec.Parents(), parentsOf)
	i := slices.IndexFunc(ancestors, func(name string) bool { return slices.Contains(changed, name) })
	if i < 0 {
		return changed[0]
	}
	return ancestors[i]
}
