package faults

import (
	"slices"
	"time"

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
		if owed && (last || runs[i+1].Attempt == 1) {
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

// calls returns the runs of a parent that call for the child: the last attempts
// at their slots, with the result that it waits for.
func calls(child *job, parent []*trace) (calling []*trace) {
	for i, r := range parent {
		final := i == len(parent)-1 || parent[i+1].Attempt == 1
		if final && (r.Outcome == task.Succeeded && slices.Contains(child.After, r.Task) ||
			r.Outcome.IsFailure() && slices.Contains(child.AfterFailure, r.Task)) {
			calling = append(calling, r)
		}
	}
	return calling
}

func checkChain(found *findings, j *job, traces map[string][]*trace) {
	firsts := slices.DeleteFunc(slices.Clone(traces[j.Name]), func(r *trace) bool { return r.Attempt > 1 })
	precedes := func(call, r *trace) bool {
		return !call.answered() || call.end == nil || r.start == nil || call.end.line < r.start.line
	}
	var all []*trace
	for _, parent := range j.Parents() {
		calling := calls(j, traces[parent])
		all = append(all, calling...)
		// Each start uses up at least one call of every parent.
		for i, r := range firsts {
			if i >= len(calling) || !precedes(calling[i], r) {
				found.add(chainRules, "%s started without waiting for %s", r.id(), parent)
			}
		}
	}
	for _, r := range firsts {
		if r.Cause != task.ByChain || !slices.ContainsFunc(all, func(call *trace) bool { return call.Slot.Equal(r.Slot) && precedes(call, r) }) {
			found.add(chainRules, "%s has slot %s and cause %s, and no parent's run called for it", r.id(), r.Slot, r.Cause)
		}
	}
	// Calls that come during a run make one more, so only the last is sure to show.
	if len(j.Parents()) == 1 && len(all) > 0 {
		if call := all[len(all)-1]; len(firsts) == 0 || !firsts[len(firsts)-1].Slot.Equal(call.Slot) {
			found.add(chainRules, "%s never ran after %s, slot %s", j.Name, call.id(), call.Slot.Format(time.TimeOnly))
		}
	}
}
