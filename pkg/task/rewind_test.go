package task

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

const year = 365 * day

// ahead lets things happen while the clock is wrong, and then sets it to 12:00:42.
func (s *story) ahead(by time.Duration, happen func()) {
	s.at("12:00:30")
	s.now = s.now.Add(by)
	happen()
	s.at("12:00:42")
}

func (s *story) rewind() {
	s.t.Helper()
	before := s.State
	s.expect(s.NeedsRewind(s.now), "true")
	s.expect(reflect.DeepEqual(s.State, before), "true")
	s.expect(strings.Contains(s.Why(&Cluster{Now: s.now}), "taskctl rewind"), "true")
	s.expect(s.Rewind(s.now), "true")
	s.expect(s.Latest() <= s.now, "true")
	s.expect(s.Rewind(s.now), "false")
}

func TestRewindBringsSlotsBack(t *testing.T) {
	for _, jump := range []time.Duration{8 * time.Hour, year} {
		s := tell(t, Spec{Schedule: "* * * * *"})
		s.ahead(jump, func() {
			s.claim()
			s.finish(Succeeded)
		})
		s.expect(s.DueAt() > clock("20:00:00"), "true")
		s.rewind()
		s.expect(s.claim(), "nothing")
		s.expect(strings.HasPrefix(s.at("12:01:00").claim(), "schedule 12:01:00"), "true")
	}
}

func TestSlotThatRanEarlyRunsAgainAtItsTrueTime(t *testing.T) {
	for _, schedule := range []string{"0 18 * * *", "@at 2027-03-01T18:00:00Z"} {
		s := tell(t, Spec{Schedule: schedule})
		s.ahead(8*time.Hour, func() {
			s.expect(s.claim(), "schedule 18:00:00 attempt 1 missed 0")
			s.finish(Succeeded)
		})
		s.rewind()
		s.expect(s.at("18:00:00").claim(), "schedule 18:00:00 attempt 1 missed 0")
	}
}

func TestRewindFindsATaskThatWasDefinedInTheFuture(t *testing.T) {
	s := tell(t, Spec{})
	s.ahead(year, func() { s.edit(func(spec *Spec) { spec.Schedule = "@hourly" }) })
	s.rewind()
	s.expect(s.DueAt() == clock("13:00:00"), "true")
}

func TestRewoundRetryKeepsItsBackoffAndSkipsNoSlot(t *testing.T) {
	s := tell(t, Spec{Schedule: "@hourly", Retries: 1})
	s.ahead(year, func() {
		s.claim()
		s.finish(Failed)
	})
	s.rewind()
	s.expect(s.claim(), "nothing")
	s.expect(s.at("12:00:52").claim(), "schedule 12:00:42 attempt 2 missed 0")
	s.expect(s.finish(Succeeded).Skipped, "0")
	s.expect(s.DueAt() == clock("13:00:00"), "true")
}

func TestRewindBringsWaitingStartsBack(t *testing.T) {
	parent := tell(t, Spec{})
	for cause, ask := range map[Cause]func(*story){
		ByHand: func(s *story) { _, _ = s.RequestRun(s.now, 0, nil, "ops") },
		ByChain: func(s *story) {
			parent.giveVerdict(&Start{Slot: s.now, Cause: ByHand}, Conclusion{Outcome: Succeeded})
			s.hear(parent)
		},
		ByBackfill: func(s *story) {
			_, _ = s.StartBackfill(s.now, clock("00:00:00").Add(-4*year), clock("00:00:00"))
		},
	} {
		s := parent.child(Spec{Schedule: "0 0 29 2 *"})
		s.ahead(8*time.Hour, func() { ask(s) })
		s.rewind()
		s.expect(s.DueAt() == s.now, "true")
		s.claim()
		s.expect(s.State.Current.Cause, string(cause))
	}
}

func TestRewoundPauseKeepsItsLength(t *testing.T) {
	s := tell(t, Spec{Schedule: "@hourly"})
	s.ahead(year, func() { s.Pause(s.now, s.now.Add(2*time.Hour), "ops", "") })
	s.rewind()
	s.expect(s.PausedUntil() == clock("14:00:42"), "true")
	s.expect(s.DueAt() == clock("15:00:00"), "true")
}

func TestRewindWaitsForARunThatBeganEarly(t *testing.T) {
	s := tell(t, Spec{Schedule: "* * * * *"})
	s.ahead(year, func() { s.claim() })
	s.expect(s.RunsEarly(s.now), "true")
	s.expect(s.Rewind(s.now), "false")

	s.Finish(s.now, Ending{Result: Result{Outcome: Succeeded}, Exectime: 12 * time.Second})
	s.rewind()
	s.expect(s.DueAt() == clock("12:01:00"), "true")
}

func TestRewindLeavesRightTasksAlone(t *testing.T) {
	nextYear := clock("12:00:00").Add(year)
	for name, arrange := range map[string]func(*story){
		"new":         func(*story) {},
		"overdue":     func(s *story) { s.at("15:00:00") },
		"running":     func(s *story) { s.at("12:00:00").claim() },
		"disabled":    func(s *story) { s.edit(func(spec *Spec) { spec.Enabled = new(false) }) },
		"starts late": func(s *story) { s.edit(func(spec *Spec) { spec.StartsAt = nextYear.Ptr() }) },
		"ended":       func(s *story) { s.edit(func(spec *Spec) { spec.EndsAt = s.now.Ptr() }) },
		"paused long": func(s *story) { s.Pause(s.now, nextYear, "ops", "") },
		"paused":      func(s *story) { s.Pause(s.now, Never, "ops", "") },
		"deleted":     func(s *story) { s.Delete(s.now) },
		"run by hand for a later slot": func(s *story) {
			_, _ = s.RequestRun(s.now, nextYear, nil, "ops")
		},
		"backing off": func(s *story) {
			s.edit(func(spec *Spec) {
				spec.Schedule, spec.Retries, spec.RetryDelay = "0 12 * * *", 1, Duration(time.Hour)
			})
			s.at("12:00:00").claim()
			s.finish(Failed)
		},
		"defined just after the clock was read": func(s *story) {
			s.at("12:00:01").edit(func(spec *Spec) { spec.Schedule = "0 12 * * *" })
			s.at("11:59:59")
		},
		"run just after the clock was read": func(s *story) {
			s.at("12:00:01").claim()
			s.finish(Succeeded)
			s.at("11:59:59")
		},
	} {
		s := tell(t, Spec{Schedule: "* * * * *"})
		arrange(s)
		before := s.State
		if s.Rewind(s.now) || !reflect.DeepEqual(s.State, before) {
			t.Errorf("%s: rewound from %+v to %+v", name, before, s.State)
		}
	}
}
