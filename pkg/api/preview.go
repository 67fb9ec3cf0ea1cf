package api

import (
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// PreviewOf asks for the slots of a definition after a time, or after now if that is nil.
func PreviewOf(s *task.Spec, after *time.Time, count int) PreviewScheduleParams {
	return PreviewScheduleParams{
		Task: s.Name, Expr: s.Schedule, Timezone: s.Timezone, Calendar: s.Calendar, OnDayOff: string(s.OnDayOff),
		StartsAt: s.StartsAt, EndsAt: s.EndsAt, Disabled: !s.IsEnabled(), After: after, Count: count,
	}
}
