package task

import "slices"

const maxParents = 256

func init() {
	declare(Field{
		Path: "after", Topic: TopicPlacement, Visible: true,
		Help:  "It runs when all of these tasks have succeeded.",
		Style: StyleName, MaxSize: MaxNameLength, MaxEntries: maxParents, Refers: SectionTasks, Example: "extract",
		check: func(v *validator, s *Spec) { v.notItself("after", s.Name, s.After) },
	}, Field{
		Path: "after_failure", Topic: TopicPlacement, Visible: true,
		Help:  "It runs when any of these tasks has failed.",
		Style: StyleName, MaxSize: MaxNameLength, MaxEntries: maxParents, Refers: SectionTasks, Example: "extract",
		check: func(v *validator, s *Spec) { v.notItself("after_failure", s.Name, s.AfterFailure) },
	})
}

func (v *validator) notItself(path, self string, parents []string) {
	if slices.Contains(parents, self) {
		v.add(path, "names the task itself; remove that entry, and use a schedule or retries to repeat a task")
	}
}
