package task

import (
	"fmt"
	"strings"
	"time"
)

// TickSilence is how long without a tick means that ticks have stopped.
const TickSilence = 150 * time.Second

// Cluster is what lies outside a task and can keep it from running.
type Cluster struct {
	Now      Time
	LastTick Time // zero if there was none
	Nodes    []Node
	// FullGroups holds the limit of each group that has reached it.
	FullGroups map[string]int
}

// Ticking reports whether a tick has come lately.
func (c *Cluster) Ticking() bool { return c.LastTick != 0 && c.Now.Sub(c.LastTick) < TickSilence }

// Why says in a sentence what the task is doing, or why it is not running.
func (t *Task) Why(c *Cluster) string {
	s, now := &t.State, c.Now
	if f := s.Current; f != nil {
		if f.Stop != "" {
			return fmt.Sprintf("Run #%d on %s is being stopped: %s.", s.Number, f.Node, f.Stop)
		}
		return fmt.Sprintf("Run #%d has been going on %s for %s.", s.Number, f.Node, roughly(now.Sub(f.StartedAt)))
	}
	if idle := t.whyInactive(now); idle != "" && s.Manual == nil {
		return idle
	}
	if problem := t.Problem(c.Nodes); problem != "" {
		return "It cannot run: " + problem + "."
	}
	due := t.DueAt()
	limit, full := c.FullGroups[t.Spec.Group]
	switch {
	case due == Never:
		return t.whyNothingIsDue()
	case due <= now && full:
		return fmt.Sprintf("It is due, but its group %q is full (limit %d).", t.Spec.Group, limit)
	case c.LastTick == 0:
		return "No tick has come yet; start trigger with --self-tick, or have a scheduler POST /tick every minute."
	case !c.Ticking():
		return fmt.Sprintf("No tick has come for %s; start trigger with --self-tick, or check the scheduler that should POST /tick.", roughly(now.Sub(c.LastTick)))
	case due <= now:
		return fmt.Sprintf("It has been due for %s, and waits for a tick on a node that has room and budget for it.", roughly(now.Sub(due)))
	case s.Retry != nil && s.Retry.Due == due:
		return fmt.Sprintf("Run #%d did not succeed; attempt %d of %d follows its backoff, in %s.", s.Number, s.Retry.Attempt, t.Spec.Retries+1, roughly(due.Sub(now)))
	}
	return fmt.Sprintf("Its next slot is in %s.", roughly(due.Sub(now)))
}

func (t *Task) whyInactive(now Time) string {
	if !t.Spec.IsEnabled() {
		return "It is disabled; set enabled to true to schedule it."
	}
	p := t.Paused(now)
	if p == nil {
		return ""
	}
	sentence := "It is paused"
	if p == t.State.Hold {
		sentence = "All tasks are paused"
	}
	if p.By != "" {
		sentence += " by " + p.By
	}
	if p.Until != Never {
		sentence += " for another " + roughly(p.Until.Sub(now))
	}
	if p.Reason != "" {
		sentence += ": " + strings.TrimSuffix(p.Reason, ".")
	}
	return sentence + "."
}

func (t *Task) whyNothingIsDue() string {
	switch awaited := t.AwaitedParents(); {
	case len(awaited) > 0:
		return "It is waiting for " + strings.Join(awaited, " and ") + " to succeed."
	case len(t.Spec.AfterFailure) > 0:
		return "It is waiting for " + strings.Join(t.Spec.AfterFailure, " or ") + " to fail."
	case t.Spec.Schedule != "":
		return "Its schedule has no slot left."
	}
	return "It has no schedule, and runs when somebody starts it."
}

// roughly prints a duration with no more precision than a sentence needs.
func roughly(d time.Duration) string {
	switch {
	case d > 2*day:
		d = d.Round(day)
	case d > 10*time.Minute:
		d = d.Round(time.Minute)
	}
	return Duration(max(d.Round(time.Second), time.Second)).String()
}
