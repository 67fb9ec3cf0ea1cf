package engine

import (
	"context"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

const (
	// earlyTick is how far before a minute a tick still counts for that minute.
	earlyTick  = 2 * time.Second
	fullWindow = time.Minute + earlyTick
	// MaxWindow is the longest window that a tick may ask for.
	MaxWindow = time.Hour

	claimTime, recordTime = time.Second, time.Second
	overhead              = claimTime + task.KillGrace + recordTime
	// MinBudget leaves a run one second.
	MinBudget = overhead + time.Second
)

// defaultHorizon is the last instant of the minute that a tick counts for.
func defaultHorizon(now task.Time) task.Time {
	return task.At(now.Add(earlyTick).Std().Truncate(time.Minute).Add(time.Minute)) - 1
}

// budget is the longest that the host lets a request live. Zero is no limit.
type budget time.Duration

// maxTimeout is the longest timeout that fits at the start of a tick, or zero.
func (b budget) maxTimeout() time.Duration { return max(time.Duration(b)-overhead, 0) }

// defaultTimeout is for tasks that set none: what fits after a full window. A
// budget too short for that gives a quarter to the run and the rest to the window.
func (b budget) defaultTimeout() time.Duration {
	if b == 0 {
		return task.DefaultTimeout
	}
	return min(max(b.maxTimeout()-fullWindow, b.maxTimeout()/4), task.DefaultTimeout)
}

// deadline is when the last run of a tick that starts now must time out, or zero.
func (b budget) deadline(now task.Time) task.Time {
	if b == 0 {
		return 0
	}
	return now.Add(time.Duration(b) - task.KillGrace - recordTime)
}

// context bounds what a tick does beside its runs.
func (b budget) context() (context.Context, context.CancelFunc) {
	if b == 0 {
		return context.WithCancel(context.Background())
	}
	return context.WithTimeout(context.Background(), time.Duration(b)-recordTime/2)
}
