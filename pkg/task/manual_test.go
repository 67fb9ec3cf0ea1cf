package task

import (
	"fmt"
	"strconv"
	"testing"
)

func (s *story) request(value string) any {
	start, err := s.RequestRun(s.now, 0, map[string]string{"WHO": value}, "ops")
	if err != nil {
		return err
	}
	return start.Number
}

// started claims, and gives the run's number and value.
func (s *story) started() string {
	s.claim()
	return fmt.Sprint("#", s.State.Number, " ", s.State.Current.Values["WHO"])
}

func TestQueuedManualRunsKeepTheirNumbersAndValues(t *testing.T) {
	s := tell(t, Spec{Schedule: "* * * * *", Overlap: OverlapQueue, Retries: 1, RetryDelay: Duration(1e9)})
	s.expect([]any{s.request("a"), s.request("b"), s.request("c"), s.request("d")}, "[1 2 3 4]")
	s.expect(s.started(), "#1 a")
	s.expect([]any{s.cancel(2), s.cancel(4)}, "[[] []]")
	s.expect(s.cancel(2), "run job#2 is not in progress, so nothing was canceled")
	s.finish(Succeeded)
	s.expect(s.started(), "#3 c")
	s.finish(Failed)
	s.expect(s.at("11:59:31").started(), "#5 c")
	s.expect(s.State.Current.FirstNumber, "3")
	s.expect(s.cancel(5), "[5]")
}

func TestManualRunsWaitOnlyUpToTheirLimit(t *testing.T) {
	s := tell(t, Spec{Overlap: OverlapQueue})
	for i := range MaxManualRuns {
		s.expect(s.request(""), strconv.Itoa(i+1))
	}
	s.expect(s.request(""), `task "job" already has 100 manual runs waiting, which is the limit`)
	s = tell(t, Spec{})
	s.request("")
	s.expect(s.request(""), `task "job" already has a manual run waiting, which will be #1`)
}
