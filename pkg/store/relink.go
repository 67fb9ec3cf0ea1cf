package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tickrun/tickrun/pkg/task"
)

// Relink brings the chains of these tasks in line with their definitions. The
// names must include any parent that a change has left. It needs LockDefinitions.
func (tx *Tx) Relink(names []string) error { return tx.relink(names, func(*task.Task, *ancestry) {}) }

// relink passes each task that it has linked to then.
func (tx *Tx) relink(names []string, then func(*task.Task, *ancestry)) error {
	if len(names) == 0 {
		return nil
	}
	parentsOf, err := tx.Chains()
	if err != nil {
		return err
	}
	childrenOf := map[string][]string{}
	for child, parents := range parentsOf {
		for _, parent := range parents {
			childrenOf[parent] = append(childrenOf[parent], child)
		}
	}
	affected, needed := map[string]bool{}, map[string]bool{}
	for todo := slices.Clone(names); len(todo) > 0; todo = todo[1:] {
		if name := todo[0]; !affected[name] {
			affected[name], needed[name] = true, true
			todo = append(todo, childrenOf[name]...)
			for _, parent := range parentsOf[name] {
				needed[parent] = true
			}
		}
	}
	byName, err := tx.lockNamed(slices.Collect(maps.Keys(needed)))
	if err != nil {
		return err
	}

	tasks := task.ParentsFirst(byName)
	above := tx.ancestry(tasks)
	var changed []*task.Task
	for _, t := range tasks {
		before := encode(&t.State)
		t.Ancestry = above
		t.State.Followed = len(childrenOf[t.Spec.Name]) > 0
		if affected[t.Spec.Name] && t.Unreadable == nil {
			var parents []*task.Task
			for _, name := range t.Spec.Parents() {
				if parent := byName[name]; parent != nil {
					parents = append(parents, parent)
				}
			}
			t.Link(tx.Now, parents)
			then(t, above)
		}
		t.RecallLatest(func() *task.SlotResult { return above.latestSlot(t) })
		if encode(&t.State) != before {
			changed = append(changed, t)
		}
	}
	if err := cmp.Or(above.err, tx.saveQuietly(changed)); err != nil {
		return err
	}
	return tx.tellChildren(changed)
}

// lockNamed locks those of these tasks that exist.
func (tx *Tx) lockNamed(names []string) (map[string]*task.Task, error) {
	ids, err := tx.TaskIDs(names)
	if err != nil {
		return nil, err
	}
	byName := map[string]*task.Task{}
	for batch := range slices.Chunk(slices.Sorted(maps.Values(ids)), batchRows) {
		tasks, err := tx.lockTasks(batch, tx.traits.forUpdate)
		if err != nil {
			return nil, err
		}
		for _, t := range tasks {
			if !t.Deleted {
				byName[t.Spec.Name] = t
			}
		}
	}
	return byName, nil
}

// saveQuietly saves any number of tasks, and leaves their verdicts for the caller to pass on.
func (tx *Tx) saveQuietly(tasks []*task.Task) error {
	verdicts := make([][]task.Verdict, len(tasks))
	for i, t := range tasks {
		verdicts[i], t.Effects.Verdicts = t.Effects.Verdicts, nil
	}
	for batch := range slices.Chunk(tasks, batchRows) {
		if err := tx.save(batch, anyStatus); err != nil {
			return err
		}
	}
	for i, t := range tasks {
		t.Effects.Verdicts = verdicts[i]
	}
	return nil
}

// chainedNames lists a task and its parents, if it is in a chain.
func chainedNames(t *task.Task) []string {
	parents := t.Spec.Parents()
	if len(parents) == 0 && !t.State.Followed && t.State.Upstream == nil {
		return nil
	}
	return append(parents, t.Spec.Name)
}
