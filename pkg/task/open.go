package task

import (
	"cmp"
	"fmt"
	"time"
)

// An open run is in progress somewhere else. No node holds it: it has a deadline,
// at which any sweep ends it, and a key, by which a ping does.

// PingPath is what comes before a key in its URL.
const PingPath = "/ping/"

// IsAsync reports whether the task's requests may be answered by a callback.
func (s *Spec) IsAsync() bool { return s.HTTP != nil && s.HTTP.Async }

// Opens reports whether the task's runs may outlast their node's hold on them.
func (s *Spec) Opens() bool { return s.External || s.IsAsync() }

// ExpectPing gives a run that was just claimed the deadline of an open one, which
// no node's budget shortens, and the hash of the key of its callback, if any.
func (t *Task) ExpectPing(keyHash string) {
	f := t.State.Current
	from := f.StartedAt
	if t.Spec.External {
		from = f.Due
	}
	f.Key, f.Deadline = keyHash, from.Add(t.openTimeout())
}

func (t *Task) openTimeout() time.Duration { return cmp.Or(t.Spec.Timeout.Std(), DefaultTimeout) }

// Where names a run in progress and the node that holds it, as in "#7 on web-1". An open run has none.
func (r *Run) Where() string {
	if r.Open {
		return fmt.Sprint("#", r.Number)
	}
	return fmt.Sprintf("#%d on %s", r.Number, r.Node)
}

// Open takes the run in progress from its node.
func (t *Task) Open() {
	f := t.State.Current
	f.Open, f.Lease = true, 0
}

// EndAt is when the run in progress needs a look: by its holder, to stop it, or by
// a sweep, if it is open. It is zero for never.
func (t *Task) EndAt() Time {
	stopAt, _ := t.StopAt()
	f := t.State.Current
	if f == nil || !f.Open {
		return stopAt
	}
	return min(cmp.Or(stopAt, Never), f.Deadline)
}

// HasExpired reports whether Expire would end a run of the task or its parts.
func (t *Task) HasExpired(now Time) bool {
	for row := range t.Rows() {
		if row.isExpired(now) {
			return true
		}
	}
	return false
}

func (t *Task) isExpired(now Time) bool {
	return t.State.Current != nil && t.State.Current.Open && t.EndAt() <= now
}

// Expire ends an open run that was told to stop or has timed out, and reports whether it did.
func (t *Task) Expire(now Time) bool {
	if !t.isExpired(now) {
		return false
	}
	f := t.State.Current
	stopAt, reason := t.StopAt()
	end := Ending{Result: Result{Outcome: Canceled, Error: reason}, Exectime: max(now.Sub(f.StartedAt), 0)}
	if stopAt == 0 || stopAt > f.Deadline {
		end.Outcome, end.Exectime = TimedOut, max(f.lastInstant().Sub(f.StartedAt), 0)
		end.Error = "timed out: nothing reported its end by " + f.Deadline.Std().Format(time.RFC3339)
	}
	t.finishOpen(now, end)
	return true
}

// lastInstant spares the slot that comes just as the run times out.
func (f *Flight) lastInstant() Time { return f.Deadline - 1 }

// finishOpen is Finish with the slots that went by skipped, whatever the exectime.
func (t *Task) finishOpen(now Time, end Ending) {
	f := t.State.Current
	if slots, err := t.slots(); err == nil && t.Spec.External {
		t.skipOutlasted(slots, min(now, f.lastInstant()).Sub(f.Slot))
	}
	t.Finish(now, end)
}

func (t *Task) whyOpen(now Time) string {
	f, awaited := t.State.Current, "its callback"
	if t.Spec.External {
		awaited = "a ping"
	}
	if f.Began {
		awaited = "the ping of its end"
	}
	if f.Deadline <= now {
		return fmt.Sprintf("Run #%d has waited in vain for %s; the next tick records it as timed out.",
			t.State.Number, awaited)
	}
	return fmt.Sprintf("Run #%d is open: it has waited %s for %s, and times out in %s.",
		t.State.Number, roughly(now.Sub(f.StartedAt)), awaited, roughly(f.Deadline.Sub(now)))
}
