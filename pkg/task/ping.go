package task

import (
	"fmt"
	"time"
)

// EarlyPing is how long before its slot a ping counts for it, as from a clock that
// is a little ahead. It is at most half the time since the slot before.
const EarlyPing = time.Minute

// Ping is word from work that runs elsewhere.
type Ping struct {
	// Start means that the work has begun. Otherwise it has ended, with Result.
	Start bool
	Result
}

// Callback takes a ping for the async run with this number. It returns why that
// changed nothing, or "".
func (t *Task) Callback(now Time, number int64, ping Ping) (ignored string) {
	row := t.Running(number)
	switch {
	case row == nil:
		return fmt.Sprintf("run #%d has ended already", number)
	case ping.Start:
		return ""
	}
	row.Finish(now, Ending{Result: ping.Result, Exectime: max(now.Sub(row.State.Current.StartedAt), 0)})
	return ""
}

// HearPing takes a ping for an external task. It returns why that changed no run, or "".
func (t *Task) HearPing(now Time, ping Ping) (ignored string) {
	t.State.PingedAt = now
	if t.State.Current == nil {
		if ignored := t.openForPing(now, ping); ignored != "" {
			return ignored
		}
	}
	f := t.State.Current
	if ping.Start && f.Began {
		return fmt.Sprintf("run #%d has started already", t.State.Number)
	}
	if !f.Began {
		f.StartedAt, f.Began = now, true
	}
	if !ping.Start {
		t.finishOpen(now, Ending{Result: ping.Result, Exectime: now.Sub(f.StartedAt)})
	}
	return ""
}

// openForPing opens the run of a slot that is due or near. Outside the schedule it
// opens a manual one, unless the ping only repeats the latest result.
func (t *Task) openForPing(now Time, ping Ping) (ignored string) {
	if !t.Active(now) {
		return "the task is paused or disabled"
	}
	claimAt, s := now, &t.State
	if due := t.slotDueAt(); due > now && due.Sub(now) <= min(EarlyPing, due.Sub(s.LastSlot)/2) {
		claimAt = due
	}
	if t.DueAt() > claimAt || !t.Claim(claimAt, Holder{}) {
		recent := t.RecentOutcomes()
		if !ping.Start && t.Spec.Schedule != "" && len(recent) > 0 && recent[len(recent)-1] == ping.Outcome {
			return fmt.Sprintf("run #%d has that result already, and no slot is near", s.Number)
		}
		if _, err := t.RequestRun(now, 0, nil, "a ping"); err != nil {
			return err.Error()
		}
		t.Claim(now, Holder{})
	}
	t.ExpectPing("")
	t.Open()
	s.Current.Due = min(s.Current.Due, now)
	return ""
}

// earliness is how far the task's latest slot may rightly lie ahead.
func (t *Task) earliness() time.Duration {
	if t.Spec.External {
		return EarlyPing
	}
	return 0
}
