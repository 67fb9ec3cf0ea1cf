package engine

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

var (
	noon = task.At(time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC))

	nothing = store.Next{Due: task.Never}
	dueNow  = store.Next{Due: noon}
	blocked = store.Next{Due: task.Never, Blocked: true}
	crowded = store.Next{Due: task.Never, Crowded: true}

	someLeft = store.Claimed{Tasks: []*task.Task{{}}, More: true}
	noneLeft = store.Claimed{Tasks: []*task.Task{{}}}

	errAway = errors.New("the database is away")
)

func dueIn(d time.Duration) store.Next { return store.Next{Due: noon.Add(d)} }

// story is a tick that opens at noon, and a clock that moves by hand. Its
// methods tell the tick what happened, and then check the step that it takes.
type story struct {
	tickState
	t *testing.T
}

func (s *story) then(want string) {
	s.t.Helper()
	if got := describe(nextStep(&s.tickState)); got != want {
		s.t.Fatalf("at %s: got %q, want %q", s.now.Sub(noon), got, want)
	}
}

func describe(next step) string {
	switch next.action {
	case doSweep:
		return "sweep"
	case doLook:
		if next.window {
			return "look"
		}
		return "look at follow-ons"
	case doLookRunning:
		return "look at other ticks"
	case doClaim:
		return fmt.Sprint("claim ", next.source)
	case doPrepare:
		return fmt.Sprint("prepare ", next.source)
	case doWait:
		if next.until == task.Never {
			return "wait for a signal"
		}
		return fmt.Sprint("wait until ", next.until.Sub(noon))
	}
	return "end"
}

func (s *story) at(d time.Duration) *story {
	s.now = noon.Add(d)
	return s
}

func (s *story) sees(upcoming ...store.Next) *story {
	sources := make([]source, len(upcoming))
	for i, next := range upcoming {
		sources[i].Next = next
	}
	s.looked(sources)
	return s
}

func (s *story) claims(i int, claimed store.Claimed) *story {
	s.claimed(i, claimed)
	s.active += len(claimed.Tasks)
	return s
}

func (s *story) recordsAll() *story {
	s.active = 0
	s.recorded()
	return s
}

func (s *story) findsFull(i int) *story {
	s.foundNoRoom(i)
	return s
}

func (s *story) fails() *story {
	s.failed(errAway)
	return s
}

func (s *story) seesRunning(running ...*task.Task) *story {
	s.sawRunning(running)
	return s
}

// running is a task with a run that began at 11:59.
func running(t *testing.T, schedule string, overlap task.OverlapPolicy) *task.Task {
	began := noon.Add(-time.Minute)
	other := &task.Task{ID: 1, Deleted: true}
	other.Define(began-1, task.Spec{Name: "other", Command: "true", Schedule: schedule, Overlap: overlap})
	if !other.Claim(began, task.Holder{Node: "other", Lease: 1}) {
		t.Fatal("the task did not start")
	}
	return other
}

var rules = []struct {
	rule   string
	origin origin
	window time.Duration
	story  func(*story)
}{
	// The window.
	{"a tick with nothing due in its window answers at once", fromTicker, time.Minute, func(s *story) {
		s.then("look")
		s.sees(nothing).then("look at other ticks")
		s.seesRunning().then("look")
		s.sees(nothing).then("end")
	}},
	{"a slot in the window is prepared for, and started on its second", fromTicker, time.Minute, func(s *story) {
		slot := dueIn(1200 * time.Millisecond)
		s.sees(nothing, slot).then("wait until 500ms")
		s.at(500 * time.Millisecond).then("look")
		s.at(800*time.Millisecond).sees(nothing, slot).then("prepare 1")
		s.sources[1].prepared = true
		s.then("wait until 1.2s")
		s.at(1199 * time.Millisecond).then("wait until 1.2s")
		s.at(1200 * time.Millisecond).then("claim 1")
	}},
	{"what is due goes before preparing for what is near", fromTicker, time.Minute, func(s *story) {
		s.sees(dueIn(time.Second), dueNow).then("claim 1")
	}},
	{"a tick with runs goes on looking until its window ends", fromTicker, time.Minute, func(s *story) {
		s.sees(dueNow).claims(0, noneLeft).then("look")
		s.sees(nothing).then("wait until 500ms")
		s.at(time.Minute).sees(nothing).then("wait for a signal")
	}},
	{"a ticker's tick takes all that was due, however late", fromTicker, 0, func(s *story) {
		s.sees(dueNow).claims(0, someLeft).then("claim 0")
		s.at(time.Hour).then("look")
	}},
	{"a self-tick stays for its window, and leaves the rest to the next", fromSelf, 5 * time.Second, func(s *story) {
		s.then("look")
		s.sees(nothing).then("wait until 500ms")
		s.at(5 * time.Second).then("look at follow-ons")
		s.sees().then("end")
	}},
	{"a manual tick serves no schedule, and only waits for its run", fromPerson, 0, func(s *story) {
		s.then("look at follow-ons")
		s.sees(dueNow).claims(0, noneLeft).sees(nothing).then("wait for a signal")
		s.recordsAll().sees().then("end")
	}},

	// Follow-ons.
	{"what the tick's own runs make due is run after the window", fromSelf, 0, func(s *story) {
		s.sees(dueNow).claims(0, noneLeft).sees(nothing).then("wait for a signal")
		s.recordsAll().then("look at follow-ons")
		s.sees(dueNow).then("claim 0")
	}},
	{"a claim that only makes other rows due is no reason to pause or end", fromPerson, 0, func(s *story) {
		s.sees(dueNow).claims(0, store.Claimed{FollowOn: []int64{-1}}).then("look at follow-ons")
		s.sees(dueNow).then("claim 0")
	}},

	// Lanes, targets and groups.
	{"lanes take turns", fromTicker, 0, func(s *story) {
		s.sees(dueNow, dueNow, nothing, dueNow).then("claim 0")
		s.claims(0, someLeft).then("claim 1")
		s.claims(1, someLeft).then("claim 3")
		s.claims(3, someLeft).then("claim 0")
	}},
	{"full lanes delay no other, and are tried again when there is room", fromTicker, 0, func(s *story) {
		s.sees(dueNow, dueNow, dueNow).findsFull(0).findsFull(1).then("claim 2")
		s.findsFull(2).then("wait until 500ms")
		s.gotRoom()
		s.then("claim 0")
	}},
	{"a full lane hides no follow-on of another", fromTicker, 0, func(s *story) {
		s.sees(dueNow, nothing).findsFull(0).recordsAll().then("look")
	}},
	{"a tick stays past its window for tasks whose target is busy", fromTicker, 0, func(s *story) {
		s.sees(crowded).then("wait until 500ms")
		s.targetsChanged(0)
		s.then("claim 0")
	}},
	{"a tick stays for a full group only inside its window", fromTicker, time.Minute, func(s *story) {
		s.sees(blocked).then("wait until 500ms")
		s.at(time.Minute).sees(blocked).then("look at other ticks")
	}},

	// Locked rows.
	{"claims that find only locked rows back off, until one works", fromTicker, 0, func(s *story) {
		for _, pause := range []int{2, 4, 8, 16, 32, 64, 128, 250, 250} {
			s.sees(dueNow).claims(0, store.Claimed{}).then(fmt.Sprintf("wait until %dms", pause))
		}
		s.at(250 * time.Millisecond).then("look")
		s.sees(dueNow).claims(0, someLeft).claims(0, store.Claimed{}).then("wait until 252ms")
	}},
	{"locked rows delay no other lane, and no follow-on", fromTicker, 0, func(s *story) {
		s.sees(dueNow, dueNow).claims(0, store.Claimed{}).then("claim 1")
		s.claims(1, store.Claimed{}).recordsAll().then("look")
	}},

	// Outages.
	{"a tick rides out an outage inside its window", fromTicker, time.Minute, func(s *story) {
		s.fails().then("wait until 500ms")
		s.at(500 * time.Millisecond).then("look")
		s.at(time.Minute).fails().then("end")
	}},
	{"a tick with results to record stays through an outage", fromTicker, 0, func(s *story) {
		s.sees(dueNow).claims(0, someLeft).at(time.Hour).fails().then("wait until 1h0m0.5s")
		s.recordsAll().then("look")
	}},
	{"locked rows after an outage are not taken for another", fromTicker, time.Second, func(s *story) {
		s.fails().at(time.Second).sees(dueNow).claims(0, store.Claimed{}).then("wait until 1.002s")
	}},

	// Draining.
	{"a draining node claims no more, and waits for its runs", fromTicker, time.Minute, func(s *story) {
		s.sees(dueNow).claims(0, someLeft)
		s.draining = true
		s.then("wait for a signal")
		s.recordsAll().then("end")
	}},

	// Other ticks' runs.
	{"a tick stays for the next slot of a task that another runs", fromTicker, time.Minute, func(s *story) {
		s.sees(nothing).seesRunning(running(s.t, "@every 20s", task.OverlapSkip)).then("wait until 500ms")
		s.at(19 * time.Second).sees(nothing).then("wait until 19.5s")
		s.at(20 * time.Second).sees(nothing).then("look at other ticks")
		s.seesRunning().then("look")
		s.sees(nothing).then("end")
	}},
	{"it serves a task whose run ended between its two questions", fromTicker, time.Minute, func(s *story) {
		s.sees(nothing).seesRunning().then("look")
		s.sees(dueNow).then("claim 0")
		s.claims(0, noneLeft).recordsAll().sees(nothing).then("look at other ticks")
	}},
	{"it does not stay for a slot outside its window", fromTicker, 30 * time.Second, func(s *story) {
		s.sees(nothing).seesRunning(running(s.t, "59 * * * *", task.OverlapSkip)).sees(nothing).then("end")
	}},
	{"past its window it does not wait for a queued slot", fromTicker, 0, func(s *story) {
		s.sees(nothing).seesRunning(running(s.t, "* * * * *", task.OverlapQueue)).sees(nothing).then("end")
	}},
	{"past its window it waits a little for a run that is being replaced", fromTicker, 0, func(s *story) {
		replaced := running(s.t, "* * * * *", task.OverlapReplace)
		s.sees(nothing).seesRunning(replaced).then("wait until 500ms")
		s.at(overhead).sees(nothing).seesRunning(replaced).then("look")
		s.sees(nothing).then("end")
	}},
	{"a slow database does not keep a tick from ending", fromTicker, 0, func(s *story) {
		s.sees(nothing).at(time.Second).seesRunning().then("look")
		s.at(2 * time.Second).sees(nothing).then("end")
	}},

	// The second sweep.
	{"a tick stays to sweep once more when a lease was given time to renew", fromTicker, 0, func(s *story) {
		s.sweepAt = noon.Add(300 * time.Millisecond)
		s.sees(nothing).then("wait until 300ms")
		s.at(300 * time.Millisecond).then("sweep")
		s.sweptAgain()
		s.then("look")
		s.sees(nothing).then("look at other ticks")
	}},
}

func TestRulesOfTheLoop(t *testing.T) {
	for _, c := range rules {
		t.Run(c.rule, func(t *testing.T) {
			state := tickState{origin: c.origin, horizon: noon.Add(c.window), now: noon, poll: pollEvery}
			c.story(&story{state, t})
		})
	}
}

func TestFollowOnsAreKeptWhileOneWaits(t *testing.T) {
	for next, want := range map[store.Next]bool{nothing: true, dueNow: false, blocked: false, crowded: false} {
		followOns := source{filter: store.ClaimFilter{FollowOn: []int64{1}}, Next: next}
		s := tickState{sources: []source{{Next: dueNow}, followOns}}
		if got := s.followOnsDone(); got != want {
			t.Errorf("with %+v: done is %t, want %t", next, got, want)
		}
	}
}

func TestManyManualTicksLookLessOften(t *testing.T) {
	for _, c := range []struct {
		from origin
		open int64
		want time.Duration
	}{
		{fromPerson, 1, pollEvery},
		{fromPerson, 50, pollEvery},
		{fromPerson, maxOpenTicks, 10 * time.Second},
		{fromTicker, maxOpenTicks, pollEvery},
	} {
		if got := pollInterval(c.from, c.open); got != c.want {
			t.Errorf("%d ticks of origin %d look every %s, want %s", c.open, c.from, got, c.want)
		}
	}
}
