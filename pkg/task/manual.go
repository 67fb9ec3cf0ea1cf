package task

import (
	"fmt"
	"time"
)

// RequestRun asks for a manual run and returns the number that it will have.
// A zero slot means now. It works on paused and disabled tasks too.
func (t *Task) RequestRun(now, slot Time, by string) (int64, error) {
	s := &t.State
	if _, err := t.slots(); err != nil {
		return 0, refusal(fmt.Sprintf("task %q cannot run: %v", t.Spec.Name, err))
	}
	if s.Manual != nil {
		return 0, refusal(fmt.Sprintf("task %q already has a manual run waiting, which will be #%d", t.Spec.Name, s.Number+1))
	}
	if f := s.Current; f != nil {
		if !t.waitsForRun() {
			return 0, refusal(fmt.Sprintf("task %q is already running (#%d on %s, for %s), and a task never overlaps itself",
				t.Spec.Name, s.Number, f.Node, roughly(now.Sub(f.StartedAt))))
		}
		if t.Spec.Overlap == OverlapReplace {
			t.Stop("replaced by a run that " + by + " started")
		}
	}
	if slot == 0 {
		slot = At(now.Std().Truncate(time.Second))
	}
	s.Manual, s.Postponed = &Request{Slot: slot, Due: now}, 0
	return s.Number + 1, nil
}

// Stop asks the holder of the run in progress, if any, to cancel it.
func (t *Task) Stop(reason string) {
	if f := t.State.Current; f != nil && f.Stop == "" {
		f.Stop = reason
	}
}

// Cancel stops the run in progress and drops a waiting manual run or retry.
func (t *Task) Cancel(now Time, by string) error {
	s := &t.State
	if s.Current == nil && s.Manual == nil && s.Retry == nil {
		return refusal(fmt.Sprintf("task %q is not running, and no manual run or retry is waiting", t.Spec.Name))
	}
	t.Stop("canceled by " + by)
	s.Manual = nil
	t.giveUpRetry(now)
	return nil
}
