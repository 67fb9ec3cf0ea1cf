package task

import (
	"flag"
	"iter"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestLatestOfSeveralDueSlotsRuns(t *testing.T) {
	s := tell(t, Spec{Schedule: "* * * * * *"})
	s.now = s.now.Add(365 * day)
	s.expect(s.claim(), "schedule 11:59:30 attempt 1 missed 31535999")
	s.finish(Succeeded)
	s.expect(s.claim(), "nothing")
}

func TestOnlyAScheduledRunsDurationSkipsSlots(t *testing.T) {
	s := tell(t, Spec{Schedule: "* * * * *"})
	s.at("12:00:00").claim()
	s.expect(s.at("12:02:30").finish(Succeeded).Skipped, "2")
	s.expect(s.claim(), "nothing")

	s.at("12:03:55").claim() // late, and short
	s.expect(s.at("12:04:05").finish(Succeeded).Skipped, "0")
	s.expect(s.claim(), "schedule 12:04:00 attempt 1 missed 0")
	s.expect(s.at("12:07:10").finish(Lost).Skipped, "0")
	s.expect(s.claim(), "schedule 12:07:00 attempt 1 missed 2")
	s.finish(Succeeded)

	_, err := s.RequestRun(s.now, 0, nil, "ops")
	s.expect(err, "<nil>")
	s.claim()
	s.expect(s.at("12:09:30").finish(Succeeded).Skipped, "0")
	s.expect(s.claim(), "schedule 12:09:00 attempt 1 missed 1")
}

func TestNoChangeFiresAPastSlot(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 13 * * *"})
	s.at("12:30:00").edit(func(spec *Spec) { spec.Schedule = "0 12,14 * * *" })
	s.expect(hms(s.DueAt()), "14:00:00")

	s.Pause(s.now, Never, "ops", "")
	s.edit(func(spec *Spec) { spec.Schedule = "0 * * * *" })
	s.expect(s.at("15:30:00").claim(), "nothing")
	passed, _ := s.Resume(s.now)
	s.expect([]any{passed.Count, hms(passed.First), hms(passed.Last), hms(s.DueAt())}, "[3 13:00:00 15:00:00 16:00:00]")

	s.at("16:00:20").edit(func(spec *Spec) { spec.Command = "false" })
	s.expect(s.claim(), "schedule 16:00:00 attempt 1 missed 0")
	s.expect(s.Define(s.now, s.Spec), "false")
}

func TestSlotIsNotRepeatedWhenTheClockStepsBack(t *testing.T) {
	s := tell(t, Spec{Schedule: "* * * * *"})
	spec := s.Spec
	s.at("12:00:00").claim()
	s.finish(Succeeded)
	s.at("11:59:50").Delete(s.now)
	s.Define(s.now, spec)
	s.expect(hms(s.DueAt()), "12:01:00")
}

func TestMissedPolicies(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Missed: MissedSkip})
	s.expect(s.at("13:01:01").claim(), "nothing")
	s.expect(s.at("14:01:00").claim(), "schedule 14:00:00 attempt 1 missed 2")

	s = tell(t, Spec{Schedule: "0 * * * *", Missed: MissedAll, MaxLateness: Duration(2 * time.Hour)})
	s.expect(s.at("14:30:00").claim(), "schedule 13:00:00 attempt 1 missed 1")
	s.finish(Succeeded)
	s.expect(s.claim(), "schedule 14:00:00 attempt 1 missed 0")

	s = tell(t, Spec{Schedule: "* * * * * *", Missed: MissedAll})
	s.expect(s.at("12:59:30").claim(), "schedule 12:42:51 attempt 1 missed 2600")
}

func TestOverlapPolicies(t *testing.T) {
	s := tell(t, Spec{Schedule: "* * * * *", Overlap: OverlapQueue})
	s.at("12:00:00").claim()
	s.at("12:02:30").finish(Succeeded)
	s.expect(s.claim(), "schedule 12:02:00 attempt 1 missed 1")
	stopAt, _ := s.StopAt()
	s.expect(stopAt, "0")

	s.edit(func(spec *Spec) { spec.Overlap = OverlapReplace })
	stopAt, _ = s.StopAt()
	s.expect(hms(stopAt), "12:03:00")
	s.at("12:03:02").finish(Canceled)
	s.expect(s.claim(), "schedule 12:03:00 attempt 1 missed 0")

	s.edit(func(spec *Spec) { spec.Overlap = "" })
	_, err := s.RequestRun(s.now, 0, nil, "ops")
	s.expect(err, `task "job" is already running (#3 on a, for 1s), and a task never overlaps itself`)
}

func TestJitterAndBounds(t *testing.T) {
	s := tell(t, Spec{
		Schedule: "0 * * * *", Jitter: Duration(10 * time.Minute),
		StartsAt: clock("13:00:00").Ptr(), EndsAt: clock("15:00:00").Ptr(),
	})
	offset := s.DueAt().Sub(clock("13:00:00"))
	s.expect(offset > 0 && offset < 10*time.Minute, "true")
	s.expect(s.at("13:00:00").claim(), "nothing")
	s.now = s.DueAt()
	s.expect(s.claim(), "schedule 13:00:00 attempt 1 missed 0")
	s.finish(Succeeded)
	s.expect(s.DueAt().Sub(clock("14:00:00")), offset.String())
	s.expect(s.at("18:00:00").claim(), "schedule 14:00:00 attempt 1 missed 0")
	s.finish(Succeeded)
	s.expect(hms(s.DueAt()), "never")
}

func TestReleaseLeavesAPauseOfTheTasksOwn(t *testing.T) {
	s := tell(t, Spec{Schedule: "* * * * *"})
	s.Pause(s.now, clock("12:10:00"), "ops", "disk")
	s.Hold(s.now, Never, "ops", "upgrade")
	s.expect(hms(s.DueAt()), "never")
	_, resumed := s.Release(s.now)
	s.expect([]any{resumed, hms(s.DueAt())}, "[false 12:10:00]")
	s.expect(s.at("12:10:00").claim(), "schedule 12:10:00 attempt 1 missed 0")
}

// ledger is a second opinion on the slots of a task that is due every period.
type ledger struct {
	*story
	r *rapid.T
	// waiting has the slots that came while it was active, and are not accounted for.
	waiting []Time
	// forfeit has those whose start the task was not active for.
	forfeit         map[Time]bool
	skipped, missed int64
}

const ledgerPeriod = 10_000

func (l *ledger) pass(halfSeconds int) {
	for range halfSeconds {
		l.now += 500
		if l.now%ledgerPeriod == 0 && l.Active(l.now) {
			l.waiting = append(l.waiting, l.now)
		}
		l.noteForfeits()
	}
}

func (l *ledger) noteForfeits() {
	// Slots that wait together are kept or dropped together.
	together := l.jitter() >= ledgerPeriod*time.Millisecond
	for _, slot := range l.waiting {
		start := max(slot.Add(l.jitter()), l.now)
		if l.Deleted || together && !l.Active(l.now) || start < l.now+500 && !l.Active(start) {
			l.forfeit[slot] = true
		}
	}
}

// audit runs an action, and demands a reason for each slot that it takes.
func (l *ledger) audit(action func()) {
	running, skips := l.State.Current, l.Spec.Overlap == "" || l.Spec.Overlap == OverlapSkip
	action()
	l.noteForfeits()

	for ; l.skipped < l.State.Skipped; l.skipped++ {
		l.take("skipped", slices.Backward(l.waiting), func(slot Time) bool {
			return skips && running != nil && running.Cause == BySchedule &&
				slot > running.Slot && slot <= running.Slot.Add(l.now.Sub(running.StartedAt))
		})
	}
	var ran Time
	if f := l.State.Current; running == nil && f != nil && f.Cause == BySchedule && f.Attempt == 1 {
		ran = f.Slot
		l.take("run", slices.All(l.waiting), func(slot Time) bool {
			return slot == ran && slot.Add(l.jitter()) <= l.now
		})
	}
	for ; l.missed < l.State.Missed; l.missed++ {
		l.take("missed", slices.All(l.waiting), func(slot Time) bool {
			superseded := l.Spec.Missed != MissedAll && slot < ran
			tooLate := l.Spec.Missed == MissedSkip && l.now.Sub(slot.Add(l.jitter())) > SkipLateness
			return l.forfeit[slot] || superseded || tooLate
		})
	}
	if len(l.waiting) > 0 && l.waiting[0] < ran {
		l.r.Fatalf("slot %s ran before %s was accounted for", hms(ran), hms(l.waiting[0]))
	}
}

func (l *ledger) take(how string, slots iter.Seq2[int, Time], rightly func(Time) bool) {
	for i, slot := range slots {
		if rightly(slot) {
			l.waiting = slices.Delete(l.waiting, i, i+1)
			return
		}
	}
	l.r.Fatalf("at %s a slot was %s, and none of the %d waiting may be", hms(l.now), how, len(l.waiting))
}

// Whatever happens in whatever order, each slot of an active task is run,
// skipped or missed, exactly once and for a reason, and a claim leaves nothing due.
func TestEverySlotIsAccountedForOnce(t *testing.T) {
	// A pause that ends between a slot and its start takes thousands of tries to come up.
	settings := map[string]string{"rapid.seed": "7", "rapid.checks": "10000", "rapid.nofailfile": "true"}
	for name, value := range settings {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
			defer flag.Set(name, f.DefValue) //nolint:errcheck // the default is a good value
		}
	}
	rapid.Check(t, func(r *rapid.T) {
		s := tell(t, Spec{Schedule: "@every 10s"})
		l, spec := &ledger{story: s, r: r, forfeit: map[Time]bool{}}, s.Spec
		actions := map[string]func(*rapid.T){
			"wait": func(r *rapid.T) { l.pass(rapid.IntRange(1, 70).Draw(r, "half seconds")) },
			"claim": func(r *rapid.T) {
				if s.claim() == "nothing" && s.State.Current == nil && s.DueAt() <= s.now {
					r.Fatal("still due after a claim")
				}
			},
			"finish": func(r *rapid.T) {
				if s.State.Current != nil {
					s.finish(rapid.SampledFrom(FinalOutcomes).Draw(r, "outcome"))
				}
			},
			"define": func(r *rapid.T) {
				spec.Enabled = new(rapid.IntRange(0, 4).Draw(r, "enabled") > 0)
				spec.Missed = rapid.SampledFrom([]MissedPolicy{MissedOnce, MissedSkip, MissedAll}).Draw(r, "missed")
				spec.Overlap = rapid.SampledFrom([]OverlapPolicy{OverlapSkip, OverlapQueue, OverlapReplace}).Draw(r, "overlap")
				spec.Jitter, spec.Retries = Duration(rapid.IntRange(0, 25).Draw(r, "jitter"))*Duration(time.Second), 2
				spec.RetryDelay = Duration(time.Second)
				s.Define(s.now, spec)
			},
			"pause": func(r *rapid.T) {
				s.Pause(s.now, s.now.Add(time.Duration(rapid.IntRange(1, 40).Draw(r, "seconds"))*time.Second), "", "")
			},
			"resume":   func(*rapid.T) { s.Resume(s.now) },
			"delete":   func(*rapid.T) { s.Delete(s.now) },
			"run":      func(*rapid.T) { _, _ = s.RequestRun(s.now, 0, nil, "") },
			"cancel":   func(*rapid.T) { s.cancel(0) },
			"backfill": func(*rapid.T) { _, _ = s.StartBackfill(s.now, s.now-3*ledgerPeriod, s.now) },
		}
		for name, action := range actions {
			actions[name] = func(r *rapid.T) { l.audit(func() { action(r) }) }
		}
		r.Repeat(actions)
		l.audit(func() { s.Delete(s.now) }) // counts whatever is still due
		if len(l.waiting) > 0 {
			r.Fatalf("%d slots were never accounted for, from %s on", len(l.waiting), hms(l.waiting[0]))
		}
		if s.Effects.Skipped != s.State.Skipped || s.Effects.Missed != s.State.Missed {
			r.Fatal("the overall totals differ from the task's")
		}
	})
}
