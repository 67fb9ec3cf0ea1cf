package task

import (
	"testing"
	"time"
)

func external(t *testing.T, schedule string, timeout time.Duration) *story {
	return tell(t, Spec{Schedule: schedule, External: true, Timeout: Duration(timeout)})
}

// open is a tick that leaves the due run open.
func (s *story) open() {
	s.claim()
	s.ExpectPing("")
	s.Open()
}

func (s *story) ping(outcome Outcome) string {
	if ignored := s.HearPing(s.now, Ping{Start: outcome == Running, Result: Result{Outcome: outcome}}); ignored != "" {
		return ignored
	}
	if s.State.Current != nil {
		return "open"
	}
	run := s.Effects.Recorded.Run
	return string(run.Cause) + " " + run.Slot.Format(time.TimeOnly) + " " + time.Duration(run.Exectime*1e9).String()
}

func TestSlotWithNoPingTimesOutAndALatePingEndsTheFailure(t *testing.T) {
	s := external(t, "0 * * * *", 20*time.Minute)
	s.at("12:00:40").open()
	s.expect([]any{hms(s.EndAt()), s.Expire(clock("12:19:59")), s.Expire(s.at("12:20:00").now)}, "[12:20:00 false true]")
	s.expect(s.at("12:25:00").ping(Succeeded)[:6], "manual")
	s.expect(s.told(), "[failure recovery]")
	s.expect(s.ping(Succeeded), "run #2 has that result already, and no slot is near")
}

func TestStartAndEndPingsGiveAnExectime(t *testing.T) {
	s := external(t, "0 * * * *", 0)
	s.at("12:00:00").open()
	s.expect(s.at("12:00:05").ping(Running), "open")
	s.expect(s.at("12:00:09").ping(Running), "run #1 has started already")
	s.expect(s.at("12:03:05").ping(Failed), "schedule 12:00:00 3m0s")
}

func TestEarlyPingCountsForItsSlotAndLooksLikeNoJumpOfTheClock(t *testing.T) {
	s := external(t, "0 * * * *", 0)
	s.expect(s.at("11:59:30").ping(Succeeded), "schedule 12:00:00 0s")
	s.expect([]any{hms(s.DueAt()), s.NeedsRewind(s.now), s.Latest().AheadOf(s.now)}, "[13:00:00 false false]")

	s = external(t, "* * * * *", 0)
	s.expect(s.at("12:00:02").ping(Succeeded), "schedule 12:00:00 0s")
	s.expect(s.at("12:00:03").ping(Succeeded), "run #1 has that result already, and no slot is near")
}

func TestSlotThatTimesOutAtTheNextLeavesThatOneItsRun(t *testing.T) {
	s := external(t, "0 * * * *", time.Hour)
	s.at("12:00:00").open()
	s.Expire(s.at("13:00:02").now)
	s.expect(s.ping(Succeeded), "schedule 13:00:00 0s")
}
