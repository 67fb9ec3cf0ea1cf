package faults

import (
	"slices"

	"github.com/tickrun/tickrun/pkg/task"
)

func (j *job) mayRetry(r *trace) bool {
	listed := slices.Contains(j.RetryOn, r.Outcome) || len(j.RetryOn) == 0 && r.Outcome == task.Failed
	return listed && r.Attempt <= j.Retries
}

func checkRetries(found *findings, j *job, runs []*trace) {
	for i, r := range runs {
		// A slot or a parent supersedes a retry, and a backfill waits for it.
		last := i == len(runs)-1
		owed := j.mayRetry(r) && (r.Cause == task.ByBackfill || r.Cause == task.ByChain && last)
		if owed && r.LateOutcome != task.Succeeded && (last || runs[i+1].Attempt == 1) {
			found.add(retryRules, "%s was %s on attempt %d, and was not retried", r.id(), r.Outcome, r.Attempt)
		}
		if r.Attempt == 1 {
			continue
		}
		before := runs[max(i-1, 0)]
		if !j.mayRetry(before) || r.Attempt != before.Attempt+1 || r.Cause != before.Cause || !r.Slot.Equal(before.Slot) {
			found.add(retryRules, "%s is attempt %d at %s, after %+v", r.id(), r.Attempt, r.Slot, before.Run)
		} else if r.start != nil && before.end != nil && before.answered() {
			backoff := j.RetryDelay.Std() << (before.Attempt - 1)
			if waited := r.start.At.Sub(before.end.At); waited < backoff-clockStep {
				found.add(retryRules, "%s waited %s, want %s", r.id(), waited, backoff)
			}
		}
	}
}
