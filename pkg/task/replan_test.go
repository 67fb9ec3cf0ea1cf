package task

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// jittered is a daily task a second after its slot, with its start still ahead.
func jittered(t *testing.T) *story {
	s := tell(t, Spec{Schedule: "0 12 * * *", Jitter: Duration(time.Hour)})
	s.expect(s.DueAt() > clock("12:01:00"), "true")
	return s.at("12:00:01")
}

func TestSlotThatWaitsOutItsJitterSurvivesWhatLeavesItInPlace(t *testing.T) {
	for name, change := range map[string]func(*story){
		"pause and resume": func(s *story) { s.Pause(s.now, Never, "", ""); s.Resume(s.now + 1) },
		"hold and release": func(s *story) { s.Hold(s.now, clock("23:00:00"), "", ""); s.Release(s.now + 1) },
		"a short pause":    func(s *story) { s.Pause(s.now, clock("12:00:30"), "", "") },
		"a new end":        func(s *story) { s.edit(func(spec *Spec) { spec.EndsAt = clock("23:00:00").Ptr() }) },
		"a second slot":    func(s *story) { s.edit(func(spec *Spec) { spec.Schedule = "0 12,20 * * *" }) },
		"off and on": func(s *story) {
			s.edit(func(spec *Spec) { spec.Enabled = new(false) })
			s.edit(func(spec *Spec) { spec.Enabled = nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := jittered(t)
			start := s.DueAt()
			change(s)
			s.expect(s.DueAt() == start, "true")
			s.now = start
			s.expect(s.claim(), "schedule 12:00:00 attempt 1 missed 0")
		})
	}
}

func TestSlotThatAChangeTakesAwayIsCounted(t *testing.T) {
	for name, change := range map[string]func(*story){
		"a pause past its start": func(s *story) { s.Pause(s.now, Never, "", ""); s.Resume(s.at("13:00:00").now) },
		"an end before it":       func(s *story) { s.edit(func(spec *Spec) { spec.EndsAt = clock("12:00:00").Ptr() }) },
		"another schedule":       func(s *story) { s.edit(func(spec *Spec) { spec.Schedule = "0 11 * * *" }) },
		"deleting":               func(s *story) { s.Pause(s.now, Never, "", ""); s.Delete(s.now) },
	} {
		t.Run(name, func(t *testing.T) {
			s := jittered(t)
			change(s)
			s.expect([]any{s.at("13:00:00").claim(), s.State.Missed}, "[nothing 1]")
		})
	}
}

func TestSlotInsideAPauseStaysAwayWhateverItsJitter(t *testing.T) {
	s := jittered(t).at("11:59:59")
	s.Pause(s.now, Never, "", "")
	s.Resume(s.at("12:00:01").now)
	s.expect([]any{s.at("13:00:00").claim(), s.State.Missed}, "[nothing 0]")
}

func TestChangeSparesTheWaitingSlotsThatItLeaves(t *testing.T) {
	every := func(schedule string) func(*Spec) { return func(spec *Spec) { spec.Schedule = schedule } }
	endsAt := func(at string) func(*Spec) { return func(spec *Spec) { spec.EndsAt = clock(at).Ptr() } }
	// The slots of 13:00, 14:00 and 15:00 wait.
	for name, c := range map[string]struct {
		missed MissedPolicy
		change func(*Spec)
		run    []string
	}{
		"an end before the last":  {MissedAll, endsAt("14:30:00"), []string{"13:00:00", "14:00:00"}},
		"the latest that is left": {MissedOnce, endsAt("14:30:00"), []string{"14:00:00"}},
		"one from the middle":     {MissedAll, every("0 13,15 * * *"), []string{"13:00:00", "15:00:00"}},
		"a new one among them":    {MissedAll, every("0,30 13-15 * * *"), []string{"15:00:00"}},
		"a new one after them":    {MissedAll, every("0,5 13-15 * * *"), nil},
		"all moved":               {MissedOnce, every("1 13-15 * * *"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, Spec{Schedule: "0 13-15 * * *", Missed: c.missed, Overlap: OverlapQueue})
			s.at("15:10:00").edit(c.change)
			for _, slot := range c.run {
				s.expect(strings.Split(s.claim(), " attempt")[0], "schedule "+slot)
				s.finish(Succeeded)
			}
			s.expect([]any{s.claim(), s.State.Missed}, fmt.Sprintf("[nothing %d]", 3-len(c.run)))
		})
	}
}
