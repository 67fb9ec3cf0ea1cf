package console

import (
	"slices"

	"github.com/tickrun/tickrun/pkg/api"
)

const partsShown = 12

// notableParts returns the parts that a task's page lists: first those that fail, and last the idle.
func notableParts(parts []api.Part) []api.Part {
	var failing, busy, idle []api.Part
	for _, part := range parts {
		switch {
		case part.ConsecutiveFailures > 0:
			failing = append(failing, part)
		case part.CurrentRun != nil || !part.DueAt.IsZero():
			busy = append(busy, part)
		default:
			idle = append(idle, part)
		}
	}
	return slices.Concat(failing, busy, idle)[:min(len(parts), partsShown)]
}
