package task

import (
	"errors"
	"testing"
	"time"
)

func TestRetriesBackOffAndOnlyTheLastFailureIsFinal(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Retries: 2})
	s.at("12:00:00").claim()
	s.finish(Failed)
	s.expect(s.at("12:00:09").claim(), "nothing")
	s.expect(s.at("12:00:10").claim(), "schedule 12:00:00 attempt 2 missed 0")
	s.finish(Failed)
	s.expect([]any{s.told(), s.Effects.Verdicts}, "[[] []]")
	s.expect(s.at("12:00:30").claim(), "schedule 12:00:00 attempt 3 missed 0")
	s.finish(Failed)
	s.expect([]any{s.told(), hms(s.DueAt()), s.Status()}, "[[failure] 13:00:00 failed]")
	s.expect(s.backoff(1000), MaxRetryDelay.String())
}

func TestRunsThatMayHaveDoneTheirWorkAreRetriedOnlyOnRequest(t *testing.T) {
	for _, outcome := range []Outcome{TimedOut, Lost, Interrupted} {
		s := tell(t, Spec{Schedule: "0 * * * *", Retries: 1})
		s.at("12:00:00").claim()
		s.finish(outcome)
		s.expect(hms(s.DueAt()), "13:00:00")
		s.edit(func(spec *Spec) { spec.RetryOn = []Outcome{outcome} })
		s.at("13:00:00").claim()
		s.finish(outcome)
		s.expect(hms(s.DueAt()), "13:00:10")
	}
}

func TestWhateverDropsARetryMakesTheFailureFinal(t *testing.T) {
	for name, drop := range map[string]func(*story){
		"next slot": func(s *story) { s.expect(s.at("12:01:00").claim(), "schedule 12:01:00 attempt 1 missed 0") },
		"pause":     func(s *story) { s.Pause(s.now, Never, "", "") },
		"cancel":    func(s *story) { s.expect(s.cancel(0), "[]") },
		"edit":      func(s *story) { s.edit(func(spec *Spec) { spec.Retries = 0 }) },
	} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, Spec{Schedule: "* * * * *", Retries: 3})
			s.at("12:00:00").claim()
			s.finish(Failed)
			drop(s)
			s.expect([]any{s.State.Retry, s.told(), len(s.Effects.Verdicts)}, "[<nil> [failure] 1]")
		})
	}
}

func TestRunOfADeletedTaskSaysNothingOfItsSuccessor(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Retries: 2})
	spec := s.Spec
	s.at("12:00:00").claim()
	s.Delete(s.now)
	s.Define(s.now, spec)
	s.finish(Failed)
	s.expect([]any{s.Status(), hms(s.DueAt()), s.told(), s.Effects.Verdicts, s.State.Failures}, "[idle 13:00:00 [] [] 1]")
}

func TestNotificationsMarkChangesOnly(t *testing.T) {
	for want, kinds := range map[string][]EventKind{
		"[failure recovery failure]":       nil,
		"[success repeat_failure success]": {EventSuccess, EventRepeatFailure},
		"[]":                               {EventNever},
	} {
		s := tell(t, Spec{Schedule: "* * * * *", NotifyOn: kinds})
		for _, outcome := range []Outcome{Succeeded, TimedOut, Canceled, Failed, Succeeded, Lost} {
			s.now = s.DueAt()
			s.claim()
			s.finish(outcome)
		}
		s.expect(s.told(), want)
		s.expect(s.RecentOutcomes(), "[succeeded timed_out canceled failed succeeded lost]")
	}
}

func TestBackfillRunsInOrderBehindRetriesAndPauses(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Retries: 1, RetryDelay: Duration(time.Second)})
	_, err := s.StartBackfill(s.now, clock("08:00:00"), clock("12:00:01"))
	s.expect(errors.Is(err, ErrRefused), "true")
	span, _ := s.StartBackfill(s.now, clock("08:00:00"), clock("12:00:00"))
	s.expect(span.Count, "4")

	s.expect(s.claim(), "backfill 08:00:00 attempt 1 missed 0")
	s.finish(Failed)
	s.expect(s.claim(), "nothing")
	s.expect(s.at("11:59:31").claim(), "backfill 08:00:00 attempt 2 missed 0")
	s.finish(Succeeded)
	s.Pause(s.now, Never, "", "")
	s.expect(s.claim(), "nothing")
	s.Resume(s.now)
	s.expect(s.claim(), "backfill 09:00:00 attempt 1 missed 0")
	dropped, _ := s.CancelBackfill(s.now)
	s.finish(Canceled)
	s.expect([]any{dropped, s.claim()}, "[2 nothing]")
}
