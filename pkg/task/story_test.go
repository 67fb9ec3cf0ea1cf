package task

import (
	"fmt"
	"testing"
	"time"
)

// story is one task and a clock that moves by hand. It begins at 11:59:30.
type story struct {
	*Task
	t   *testing.T
	now Time
}

func tell(t *testing.T, spec Spec) *story {
	spec.Name = "job"
	if !spec.External {
		spec.Command = "true"
	}
	s := &story{Task: &Task{ID: 1, Deleted: true}, t: t, now: clock("11:59:30")}
	s.Define(s.now, spec)
	return s
}

func clock(text string) Time {
	parsed, err := time.Parse(time.DateTime, "2027-03-01 "+text)
	if err != nil {
		panic(err)
	}
	return At(parsed)
}

func hms(t Time) string {
	if t == Never {
		return "never"
	}
	return t.Std().Format(time.TimeOnly)
}

func (s *story) at(text string) *story {
	s.now = clock(text)
	return s
}

// claim is a tick. It describes the run that started, or returns "nothing".
func (s *story) claim() string {
	if s.State.Current != nil || s.DueAt() > s.now || !s.Claim(s.now, Holder{Node: "a", Lease: 1}) {
		return "nothing"
	}
	f := s.State.Current
	return fmt.Sprintf("%s %s attempt %d missed %d", f.Cause, hms(f.Slot), f.Attempt, f.Missed)
}

// finish ends the run now.
func (s *story) finish(outcome Outcome) Run {
	s.Finish(s.now, Ending{Result: Result{Outcome: outcome}, Exectime: s.now.Sub(s.State.Current.StartedAt)})
	return s.Effects.Recorded.Run
}

// cancel returns the numbers of the runs that were told to stop, or the refusal.
func (s *story) cancel(number int64) any {
	stopped, err := s.Cancel(s.now, number, "ops")
	if err != nil {
		return err
	}
	var numbers []int64
	for _, run := range stopped {
		numbers = append(numbers, run.Number)
	}
	return numbers
}

func (s *story) edit(change func(*Spec)) {
	spec := s.Spec
	change(&spec)
	s.Define(s.now, spec)
}

// told lists the notifications so far.
func (s *story) told() (kinds []EventKind) {
	for _, event := range s.Effects.Events {
		kinds = append(kinds, event.Kind)
	}
	return kinds
}

func (s *story) expect(got any, want string) {
	s.t.Helper()
	if text := fmt.Sprint(got); text != want {
		s.t.Fatalf("at %s: got %s, want %s", hms(s.now), text, want)
	}
}
