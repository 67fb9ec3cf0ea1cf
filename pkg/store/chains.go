package store

import "github.com/tickrun/tickrun/pkg/task"

// tellChildren passes verdicts on to the tasks that run after these.
func (tx *Tx) tellChildren(tasks []*task.Task) error {
	var names []string
	verdicts := map[string][]task.Verdict{}
	for _, t := range tasks {
		if len(t.Effects.Verdicts) > 0 {
			names, verdicts[t.Spec.Name] = append(names, t.Spec.Name), t.Effects.Verdicts
		}
	}
	if len(names) == 0 {
		return nil
	}
	children, err := column[int64](tx, "SELECT task_id FROM tickrun_links WHERE kind = ? AND value IN (?)",
		linkParent, names)
	if err != nil {
		return err
	}
	return tx.Change(children, func(child *task.Task) (bool, error) {
		for _, parent := range child.Spec.Parents() {
			for _, verdict := range verdicts[parent] {
				child.Hear(tx.Now, parent, verdict)
			}
		}
		return true, nil
	})
}
