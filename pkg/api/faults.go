package api

import "github.com/tickrun/tickrun/pkg/task"

// TaskFaults converts faults into the form that a task file can place on its lines.
func TaskFaults(faults []Fault) []task.Fault {
	converted := make([]task.Fault, len(faults))
	for i, f := range faults {
		problem := task.Problem{Field: f.Field, Message: f.Message}
		converted[i] = task.Fault{Section: f.Section, Index: f.Index, Name: f.Name, Problem: problem}
	}
	return converted
}
