package task

import (
	"testing"
	"time"
)

// graceEnd is for a lease of a minute that was last renewed at this time.
func (s *story) graceEnd(renewed string) string {
	return hms(s.GraceEnd(Lease{ExpiresAt: clock(renewed).Add(time.Minute), Length: time.Minute}))
}

func TestGraceLastsUntilTheTaskIsNextDue(t *testing.T) {
	const hours = Duration(3 * time.Hour)
	none, long := Duration(0), Duration(30*time.Minute)
	for name, c := range map[string]struct {
		spec          Spec
		renewed, want string
	}{
		"at most ten leases":       {Spec{Schedule: "0 12 * * *"}, "12:00:00", "12:11:00"},
		"until the next slot":      {Spec{Schedule: "*/5 * * * *"}, "12:00:00", "12:05:00"},
		"none for a frequent task": {Spec{Schedule: "*/10 * * * * *"}, "12:00:00", "12:01:00"},
		"past the slots it skips":  {Spec{Schedule: "0 * * * *", Timeout: hours}, "13:55:00", "14:00:00"},
		"not past a slot it queues": {
			Spec{Schedule: "0 * * * *", Timeout: hours, Overlap: OverlapQueue}, "13:05:00", "13:06:00",
		},
		"never past the timeout": {
			Spec{Schedule: "0 12 * * *", Timeout: Duration(4 * time.Minute)}, "12:00:00", "12:04:00",
		},
		"nor the default one":   {Spec{Schedule: "0 12 * * *", OutageGrace: &long}, "12:50:00", "13:00:00"},
		"as long as it is told": {Spec{Schedule: "* * * * *", OutageGrace: &long}, "12:00:00", "12:31:00"},
		"or not at all":         {Spec{Schedule: "0 12 * * *", OutageGrace: &none}, "12:00:00", "12:01:00"},
	} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, c.spec)
			s.at("12:00:00").claim()
			s.expect(s.graceEnd(c.renewed), c.want)
		})
	}
}

func TestEditsDoNotMoveTheGraceOfARunInProgress(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Timeout: Duration(3 * time.Hour)})
	s.at("12:00:00").claim()
	s.edit(func(spec *Spec) { spec.Schedule, spec.OutageGrace, spec.Timeout = "* * * * *", new(Duration(0)), 1 })
	s.edit(func(spec *Spec) { spec.Overlap = OverlapQueue })
	s.Delete(s.now)
	s.expect([]string{s.graceEnd("12:10:00"), s.graceEnd("13:55:00")}, "[12:21:00 14:00:00]")
}

func TestLeaseWithNobodyBehindItGivesNoGrace(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 12 * * *", OutageGrace: new(Duration(time.Hour))})
	s.at("12:00:00").claim()
	s.expect(hms(s.GraceEnd(Lease{ExpiresAt: clock("12:00:05")})), "12:00:05")
}

func TestChainedTaskIsNextDueOnePeriodOfItsParentLater(t *testing.T) {
	parent := tell(t, Spec{Schedule: "*/5 * * * *"})
	parent.at("12:00:00").claim()
	parent.at("12:02:00").finish(Succeeded)
	for _, name := range []string{"child", "grandchild"} {
		s := parent.child(Spec{})
		s.at("12:02:00").hear(parent)
		s.claim()
		s.expect(name+" "+s.graceEnd("12:02:00"), name+" 12:07:00")
		s.finish(Succeeded)
		parent = s
	}
}

func TestLateSuccessTakesThePlaceOfARetry(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Retries: 1, RetryOn: []Outcome{Lost}})
	s.at("12:00:00").claim()
	lost := s.finish(Lost)
	lost.LateOutcome = Failed
	s.expect([]any{s.HearLate(s.now, &lost), hms(s.DueAt())}, "[false 12:00:10]")
	lost.LateOutcome = Succeeded
	s.expect([]any{s.HearLate(s.now, &lost), hms(s.DueAt()), s.Effects.Verdicts[0].Outcome}, "[true 13:00:00 succeeded]")
}
