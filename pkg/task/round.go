package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickrun/tickrun/pkg/english"
)

// namedFailures is how many failed parts a notification names.
const namedFailures = 10

// Round is a start that was dealt to parts, until all of them have ended. It gives
// people and chained tasks one result for the slot.
type Round struct {
	// Start is as it was dealt. Its Round is the round's own id.
	Start
	DealtAt Time `json:"dealt_at"`
	Parts   int  `json:"parts"`
	Ended   int  `json:"ended,omitempty"`
	// Incomplete means that some part was skipped or canceled.
	Incomplete bool `json:"incomplete,omitempty"`

	Failures int      `json:"failures,omitempty"`
	Failed   []string `json:"failed,omitempty"` // the first few parts
	// Result is the first failure's or, until there is one, the latest success's.
	Result Conclusion `json:"result"`
}

// openRound returns the new round's id, or zero if it would wait for no part.
func (t *Task) openRound(now Time, start Start, parts int) int64 {
	if parts == 0 {
		return 0
	}
	s := &t.State
	s.LastRound++
	start.Round = s.LastRound
	s.Rounds = append(slices.Clip(s.Rounds), Round{Start: start, DealtAt: now, Parts: parts})
	return start.Round
}

func (t *Task) round(id int64) *Round {
	i := slices.IndexFunc(t.State.Rounds, func(r Round) bool { return r.Round == id })
	if i < 0 {
		return nil
	}
	return &t.State.Rounds[i]
}

func (t *Task) hasRound(cause Cause) bool {
	return slices.ContainsFunc(t.State.Rounds, func(r Round) bool { return r.Cause == cause })
}

// takePromise returns the number that was promised for a round, once, unless a
// part whose latest run is this one would then count backwards.
func (t *Task) takePromise(id, latest int64) (number int64) {
	if round := t.round(id); round != nil && round.Number > latest {
		number, round.Number = round.Number, 0
	}
	return number
}

// partEnded is partConcluded for a start that never ran.
func (t *Task) partEnded(now Time, part *Task, start *Start, outcome Outcome, detail string) {
	t.partConcluded(now, part, start, Conclusion{Outcome: outcome, Error: detail})
}

// partConcluded takes note of a part's final result, and closes the round with the last.
func (t *Task) partConcluded(now Time, part *Task, start *Start, result Conclusion) {
	round := t.round(start.Round)
	if round == nil {
		// Its node was away, and nothing waited for it.
		if result.Outcome.IsFailure() && !t.Deleted {
			result.Error = fmt.Sprintf("on %s: %s", part.PartName(), result.Error)
			t.countInARow(result.Outcome, now)
			t.tell(now, result)
		}
		return
	}
	round.note(part.PartName(), result)
	t.closeIfEnded(now, round)
}

func (t *Task) closeIfEnded(now Time, round *Round) {
	if round.Ended < round.Parts {
		return
	}
	closed := *round
	t.State.Rounds = slices.DeleteFunc(slices.Clone(t.State.Rounds), func(r Round) bool { return r.Round == closed.Round })
	result := closed.conclusion()
	t.countInARow(result.Outcome, now)
	t.conclude(now, &closed.Start, result)
}

func (r *Round) note(part string, result Conclusion) {
	r.Ended++
	switch {
	case result.Outcome.IsFailure():
		r.Failures++
		if len(r.Failed) < namedFailures {
			r.Failed = append(r.Failed, part)
		}
		if r.Failures == 1 {
			r.Result = result
		}
	case result.Outcome == Canceled:
		r.Incomplete = true
	case r.Failures == 0 && (result.Outcome == Succeeded || r.Result.Outcome == ""):
		r.Result = result
	}
}

func (r *Round) conclusion() Conclusion {
	result := r.Result
	switch {
	case r.Failures == 0 && r.Incomplete:
		return Conclusion{Outcome: Canceled}
	case r.Failures == 0 || r.Failed[0] == "":
		return result
	}
	names := strings.Join(slices.SortedFunc(slices.Values(r.Failed), compareNumbered), ", ")
	if r.Failures > len(r.Failed) {
		names += ", ..."
	}
	result.Error = Storable(fmt.Sprintf("%d of %s failed (%s); %s: %s",
		r.Failures, english.Count(r.Parts, "part"), names,
		r.Failed[0], cmp.Or(result.Error, string(result.Outcome))))
	return result
}
