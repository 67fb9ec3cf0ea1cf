package task

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// claimParts is a tick on every node. It returns the runs that started.
func (s *story) claimParts() (started []string) {
	s.Stored.Version = s.Version
	s.Parts = slices.DeleteFunc(s.Parts, func(part *Task) bool { return part.Removed })
	s.claim()
	for _, part := range s.Parts {
		isDue := !part.Removed && part.State.Current == nil && part.DueAt() <= s.now
		if isDue && part.Claim(s.now, Holder{Node: "a", Lease: 1}) {
			started = append(started, part.PartName()+"@"+hms(part.State.Current.Slot))
		}
	}
	return started
}

func (s *story) finishPart(index int, outcome Outcome) Run {
	return (&story{Task: s.Parts[index], now: s.now}).finish(outcome)
}

func TestSlowShardSkipsItsOwnSlotsAndNoOthers(t *testing.T) {
	s := tell(t, Spec{Schedule: "* * * * *", Shards: 2})
	s.at("12:00:00").claimParts()
	s.finishPart(0, Succeeded)
	s.expect(s.at("12:01:00").claimParts(), "[0@12:01:00]")
	s.finishPart(0, Succeeded)
	s.expect(s.at("12:01:30").finishPart(1, Succeeded).Skipped, "1")
	s.expect([]any{s.State.Skipped, s.State.Rounds, s.told()}, "[1 [] []]")
	s.expect(s.at("12:02:00").claimParts(), "[0@12:02:00 1@12:02:00]")
}

func TestOneAlertNamesTheFailedParts(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Shards: 3})
	s.at("12:00:00").claimParts()
	s.finishPart(2, TimedOut)
	s.finishPart(0, Failed)
	s.expect(s.told(), "[]")
	s.finishPart(1, Succeeded)
	s.expect([]any{s.told(), s.Effects.Events[0].Number}, "[[failure] 3]")
	s.expect(s.Effects.Events[0].Detail, "2 of 3 parts failed (0, 2); 2: timed_out")
}

func TestOverlapAllowRunsUpToItsLimitAndSkipsBeyond(t *testing.T) {
	s := tell(t, Spec{Schedule: "* * * * *", Overlap: OverlapAllow, MaxParallel: 2})
	s.expect(s.at("12:00:00").claimParts(), "[@12:00:00]")
	s.expect(s.at("12:01:00").claimParts(), "[@12:01:00]")
	s.expect([]any{s.at("12:02:00").claimParts(), s.State.Skipped, hms(s.DueAt())}, "[[] 1 12:03:00]")
	s.expect(s.request(""), `task "job" already has 2 runs at once, which is its max_parallel`)
	s.finishPart(0, Succeeded)
	s.expect([]any{s.request(""), s.claimParts(), s.Parts[0].State.Number}, "[3 [@12:02:00] 3]")
}

func TestBackfillOfPartsTakesOneSlotAtATime(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Shards: 2})
	_, err := s.StartBackfill(s.now, clock("08:00:00"), clock("10:00:00"))
	s.expect(err, "<nil>")
	s.expect(s.claimParts(), "[0@08:00:00 1@08:00:00]")
	s.finishPart(0, Succeeded)
	s.expect(s.claimParts(), "[]")
	s.finishPart(1, Failed)
	s.expect(s.claimParts(), "[0@09:00:00 1@09:00:00]")
}

func TestSlotWaitsForANodeUntilItIsForgotten(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", EveryNode: true})
	s.Nodes = []Node{{Name: "a", SeenAt: s.now}, {Name: "dead", SeenAt: s.now}, {Name: "stopped", Stopped: true}}
	s.Stored.Version = s.Version
	s.at("12:00:00").claim()
	s.Parts[0].Claim(s.now, Holder{Node: "a", Lease: 1})
	s.finishPart(0, Succeeded)
	s.expect([]any{len(s.State.Rounds), s.OverdueBy(s.at("12:02:00").now)}, "[1 2m0s]")
	s.expect(s.ForgetNode(s.now, "dead"), "true")
	s.expect([]any{len(s.State.Rounds), s.OverdueBy(s.now)}, "[0 0s]")
	s.expect(s.Effects.Events[0].Detail, "1 of 2 parts failed (dead); dead: no node started it")
}

// Whatever happens, each slot of each part is run, skipped or missed exactly once,
// no number repeats, a part's numbers rise, and no round is left open.
func TestEverySlotOfEveryPartIsAccountedForOnce(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		const period, shards = 10_000, 3
		spec := Spec{Schedule: "@every 10s", Shards: shards, Retries: 1, RetryDelay: Duration(time.Second)}
		spec.Missed = rapid.SampledFrom([]MissedPolicy{MissedOnce, MissedSkip, MissedAll}).Draw(r, "missed")
		spec.Overlap = rapid.SampledFrom([]OverlapPolicy{OverlapSkip, OverlapQueue, OverlapReplace}).Draw(r, "overlap")
		s := tell(t, spec)
		var slots, ran int64
		numbers, latest, started := map[int64]bool{}, map[string]int64{}, map[string]bool{}
		finish := func(i int, outcome Outcome) {
			if i >= len(s.Parts) || s.Parts[i].State.Current == nil {
				return
			}
			run := s.finishPart(i, outcome)
			if numbers[run.Number] || run.Number <= latest[run.Part] {
				r.Fatalf("part %s ran #%d after #%d", run.Part, run.Number, latest[run.Part])
			}
			numbers[run.Number], latest[run.Part] = true, run.Number
			if run.Cause == BySchedule && run.Attempt == 1 {
				key := fmt.Sprint(run.Part, run.Slot)
				if started[key] {
					r.Fatalf("%s ran twice", key)
				}
				started[key] = true
				ran++
			}
		}
		r.Repeat(map[string]func(*rapid.T){
			"wait": func(r *rapid.T) {
				for range rapid.IntRange(1, 70).Draw(r, "half seconds") {
					s.now += 500
					if s.now%period == 0 && s.Active(s.now) {
						slots++
					}
				}
			},
			"deal":  func(*rapid.T) { s.claim() },
			"claim": func(*rapid.T) { s.claimParts() },
			"finish": func(r *rapid.T) {
				finish(rapid.IntRange(0, shards-1).Draw(r, "part"), rapid.SampledFrom(FinalOutcomes).Draw(r, "outcome"))
			},
			"pause":    func(*rapid.T) { s.Pause(s.now, Never, "", "") },
			"resume":   func(*rapid.T) { s.Resume(s.now) },
			"run":      func(*rapid.T) { s.request("") },
			"cancel":   func(r *rapid.T) { s.cancel(rapid.Int64Range(0, s.NextNumber()).Draw(r, "number")) },
			"backfill": func(*rapid.T) { _, _ = s.StartBackfill(s.now, s.now-3*period, s.now) },
		})
		s.Pause(s.now, Never, "", "")
		_, _ = s.CancelBackfill(s.now) // there may be none
		s.cancel(0)
		for i := range s.Parts {
			finish(i, Canceled)
		}
		if counted := ran + s.State.Skipped + s.State.Missed; counted != slots*shards {
			r.Fatalf("%d slots, but %d ran, %d were skipped and %d missed", slots, ran, s.State.Skipped, s.State.Missed)
		}
		if len(s.State.Rounds) > 0 || s.State.PartsRunning != 0 {
			r.Fatalf("left open: %+v", s.State)
		}
	})
}
