package task

import (
	"fmt"
	"time"
)

// MaxManualRuns is how many manual runs can wait under overlap: queue.
const MaxManualRuns = 100

// RequestRun asks for a manual run, and returns it with the number that it will
// have. A zero slot means now. It works on paused and disabled tasks too.
func (t *Task) RequestRun(now, slot Time, values map[string]string, by string) (Start, error) {
	s := &t.State
	if _, err := t.slots(); err != nil {
		return Start{}, t.refuse("cannot run: %v", err)
	}
	if err := t.roomForManualRun(now); err != nil {
		return Start{}, err
	}
	if t.Spec.Overlap == OverlapReplace {
		t.Stop("replaced by a run that " + by + " started")
	}
	if slot == 0 {
		slot = At(now.Std().Truncate(time.Second))
	}
	start := Start{Slot: slot, Due: now, Attempt: 1, Cause: ByHand, Number: t.NextNumber(), Values: values}
	t.enqueue(start)
	s.Promised, s.Postponed = start.Number, 0
	return start, nil
}

func (t *Task) roomForManualRun(now Time) error {
	waiting := 0
	for _, start := range t.State.Queue {
		if start.Cause == ByHand {
			waiting++
		}
	}
	switch f := t.State.Current; {
	case waiting >= MaxManualRuns:
		return t.refuse("already has %d manual runs waiting, which is the limit", waiting)
	case waiting > 0 && t.Spec.Overlap != OverlapQueue:
		return t.refuse("already has a manual run waiting, which will be #%d", t.Queued(ByHand).Number)
	case f != nil && !t.waitsForRun():
		return t.refuse("is already running (#%d on %s, for %s), and a task never overlaps itself",
			t.State.Number, f.Node, roughly(now.Sub(f.StartedAt)))
	}
	return nil
}

func (t *Task) refuse(format string, args ...any) error {
	return refusal(fmt.Sprintf("task %q ", t.Spec.Name) + fmt.Sprintf(format, args...))
}

// Stop asks the holder of the run in progress, if any, to cancel it.
func (t *Task) Stop(reason string) {
	if f := t.State.Current; f != nil && f.Stop == "" {
		f.Stop = reason
	}
}

// Cancel stops the run with this number, or drops it if it is still waiting. With
// zero it stops the run in progress, and drops every waiting manual run and retry.
// It returns the runs that were told to stop.
func (t *Task) Cancel(now Time, number int64, by string) (stopped []Run, err error) {
	means := func(n int64) bool { return number == 0 || number == n }
	if run, running := t.CurrentRun(now); running && means(run.Number) {
		t.Stop("canceled by " + by)
		stopped = append(stopped, run)
	}
	dropsRetry := t.State.Retry != nil && means(t.NextNumber())
	dropped := t.dequeue(func(s *Start) bool { return s.Cause == ByHand && means(s.Number) })
	if dropsRetry {
		t.giveUpRetry(now)
	}
	switch {
	case len(stopped) > 0 || len(dropped) > 0 || dropsRetry:
		return stopped, nil
	case number == 0:
		return nil, t.refuse("is not running, and no manual run or retry is waiting")
	}
	return nil, refusal(fmt.Sprintf("run %s#%d is not in progress, so nothing was canceled", t.Spec.Name, number))
}
