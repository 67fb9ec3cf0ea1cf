package task

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tickrun/tickrun/pkg/english"
)

// MaxManualRuns is how many manual runs can wait under overlap: queue.
const MaxManualRuns = 100

// RequestRun asks for a manual run, and returns it with the number that it will
// have. A zero slot means now, or in a chain the slot that slotToRepeat gives. It
// works on paused and disabled tasks too.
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
		slot = cmp.Or(t.slotToRepeat(), At(now.Std().Truncate(time.Second)))
	}
	start := Start{Slot: slot, Due: now, Attempt: 1, Cause: ByHand, Number: t.NextNumber(), Values: values}
	if s.Upstream != nil && t.Spec.Schedule == "" {
		basis, _ := t.basisFor(slot)
		start.Parents, start.Inputs = basis.Parents, basis.Inputs
	}
	t.enqueue(start)
	s.Promised, s.Postponed = start.Number, 0
	return start, nil
}

// slotToRepeat is the slot that a parent has failed, or the latest that a child's
// parents have all succeeded for. It is zero for any other task.
func (t *Task) slotToRepeat() Time {
	s := &t.State
	if t.Spec.Schedule != "" {
		switch {
		case !s.Followed:
		case s.Retry != nil && s.Retry.Cause == BySchedule:
			return s.Retry.Slot
		case s.Latest != nil && (s.Latest.Outcome.IsFailure() || s.Latest.Outcome == Canceled):
			return s.Latest.Slot
		}
		return 0
	}
	if s.Upstream != nil && s.Upstream.Basis != nil {
		return s.Upstream.Basis.Slot
	}
	if lead := s.Upstream.lead(); lead != nil {
		if basis, whole := t.basisFor(t.slotsOf(lead).latest(lead.Settled)); whole {
			return basis.Slot
		}
	}
	return 0
}

func (t *Task) roomForManualRun(now Time) error {
	s, waiting := &t.State, 0
	for i := range s.Queue {
		if s.Queue[i].Cause == ByHand {
			waiting++
		}
	}
	if t.Spec.Overlap == OverlapAllow {
		if limit := cmp.Or(t.Spec.MaxParallel, DefaultMaxParallel); waiting+len(s.Rounds) >= limit {
			return t.refuse("already has %s at once, which is its max_parallel", english.Count(limit, "run"))
		}
		return nil
	}
	for i := range s.Rounds {
		if s.Rounds[i].Cause == ByHand && t.Spec.Overlap == OverlapQueue {
			waiting++
		}
	}
	switch running := t.CurrentRuns(now, nil); {
	case waiting >= MaxManualRuns:
		return t.refuse("already has %d manual runs waiting, which is the limit", waiting)
	case waiting > 0 && t.Spec.Overlap != OverlapQueue:
		return t.refuse("already has a manual run waiting, which will be #%d", t.Queued(ByHand).Number)
	case len(running) > 0 && !t.waitsForRun():
		return t.refuse("is already running (%s, for %s), and a task never overlaps itself",
			running[0].Where(), roughly(now.Sub(At(running[0].StartedAt))))
	}
	return nil
}

func (t *Task) refuse(format string, args ...any) error {
	return refusal(fmt.Sprintf("task %q ", t.Spec.Name) + fmt.Sprintf(format, args...))
}

// Stop asks the holders of the runs in progress to cancel them.
func (t *Task) Stop(reason string) {
	for row := range t.Rows() {
		if f := row.State.Current; f != nil && f.Stop == "" {
			f.Stop = reason
		}
	}
}

// Cancel stops the run with this number, or drops it if it is still waiting. With
// zero it stops every run in progress, and drops every waiting manual run and retry.
// It returns the runs that were told to stop.
func (t *Task) Cancel(now Time, number int64, by string) (stopped []Run, err error) {
	means := func(n int64) bool { return number == 0 || number == n }
	dropped := false
	var round int64
	if promised := t.QueuedAs(number); promised != nil {
		round = promised.Round
	}
	for row := range t.Rows() {
		if run, running := row.CurrentRun(now); running && means(run.Number) {
			row.State.Current.Stop = cmp.Or(row.State.Current.Stop, "canceled by "+by)
			stopped = append(stopped, run)
		}
		if row.State.Retry != nil && means(t.NextNumber()) {
			row.giveUpRetry(now)
			dropped = true
		}
		isMeant := func(s *Start) bool {
			return s.Cause == ByHand && (means(s.Number) || round != 0 && s.Round == round)
		}
		for _, start := range row.dequeue(isMeant) {
			dropped = true
			if row.IsPart() {
				t.partEnded(now, row, &start, Canceled, "")
			}
		}
	}
	if number == 0 && t.cancelWaitingParts(now) {
		dropped = true
	}
	switch {
	case len(stopped) > 0 || dropped:
		return stopped, nil
	case number == 0:
		return nil, t.refuse("is not running, and no manual run or retry is waiting")
	}
	return nil, refusal(fmt.Sprintf("run %s#%d is not in progress, so nothing was canceled", t.Spec.Name, number))
}
