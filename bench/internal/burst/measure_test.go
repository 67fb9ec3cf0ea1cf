package burst

import (
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/bench/internal/rig"
)

var due = time.Unix(1_800_000_000, 0)

func arrival(task int, milliseconds time.Duration) rig.Arrival {
	return rig.Arrival{Task: task, At: due.Add(milliseconds * time.Millisecond)}
}

func TestArrivalsMustBeExactlyOnce(t *testing.T) {
	for want, arrivals := range map[string][]rig.Arrival{
		"task 0 arrived 0 times":   nil,
		"task 1 arrived 0 times":   {arrival(0, 1)},
		"task 0 arrived 2 times":   {arrival(0, 1), arrival(0, 2)}, // the right total
		"1 unknown tasks arrived":  {arrival(0, 1), arrival(1, 2), arrival(2, 3)},
		"3.0 ms before it was due": {arrival(0, -3), arrival(1, 2)},
	} {
		err := new(sample).checkArrivals(work{tasks: 2}, due, arrivals)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLatenessCountsFromEachRunsOwnSecond(t *testing.T) {
	var s sample
	arrivals := []rig.Arrival{arrival(0, 125), arrival(1, 250), arrival(1, 1000), arrival(0, 1500)}
	err := s.checkArrivals(work{tasks: 2, seconds: 2}, due, arrivals)
	if err != nil || s.p50 != 125 || s.p99 != 500 {
		t.Errorf("got p50 %v, p99 %v and %v; want 125, 500 and no error", s.p50, s.p99, err)
	}
}
