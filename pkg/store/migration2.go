package store

import (
	"github.com/tickrun/tickrun/pkg/task"
)

// queueRequests moves the manual and the chained start of version 1 into the queue.
func queueRequests(tx *Tx, after int64) (reached int64, err error) {
	return rewriteStates(tx, after, func(t *task.Task) (bool, error) {
		if t.Stored.Unknown == "" {
			return false, nil
		}
		var old struct {
			Manual *task.Start `json:"manual"`
			Chain  *task.Start `json:"chain"`
		}
		if err := decode([]byte(withUnknown("{}", t.Stored.Unknown)), &old); err != nil {
			return false, err
		}
		s := &t.State
		if start := old.Manual; start != nil {
			s.Promised = t.NextNumber()
			start.Cause, start.Attempt, start.Number = task.ByHand, 1, s.Promised
			s.Queue = append(s.Queue, *start)
		}
		if start := old.Chain; start != nil {
			start.Cause, start.Attempt = task.ByChain, 1
			s.Queue = append(s.Queue, *start)
		}
		t.Stored.Unknown = ""
		return true, nil
	})
}
