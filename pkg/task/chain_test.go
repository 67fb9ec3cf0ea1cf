package task

// family is the ancestry of a line of tasks with one parent each.
type family map[int64]*Task

func (f family) Task(id int64) *Task            { return f[id] }
func (family) Reaches(Origin, int64) bool       { return true }
func (family) Recorded(int64, Time) *SlotResult { return nil }

// child defines a task that runs after this one.
func (s *story) child(spec Spec) *story {
	above, _ := s.Ancestry.(family)
	if above == nil {
		above = family{}
	}
	above[s.ID] = s.Task
	spec.After = []string{s.Spec.Name}
	child := tell(s.t, spec)
	child.ID, child.Ancestry = s.ID+1, above
	child.Link(child.now, []*Task{s.Task})
	return child
}

func (s *story) hear(parent *story) {
	s.Hear(s.now, parent.Task)
	s.Decide(s.now)
}
