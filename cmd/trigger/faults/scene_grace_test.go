package faults

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

var graceScripts = []script{
	{name: "cut off", on: servers, nodes: 2, lease: 2 * lease,
		act: func(s *scene) { s.cutOff(s.victim.proxy.Cut, s.victim.proxy.Heal, true) }},
	{name: "dropped packets", on: servers, nodes: 2, lease: 2 * lease,
		act: func(s *scene) {
			s.cutOff(s.victim.proxy.Drop, s.victim.proxy.Heal, true)
		}},
	{name: "stopped", on: []string{sqlite}, nodes: 2, lease: 2 * lease,
		act: func(s *scene) {
			s.cutOff(s.stopOutsideWrite, func() { s.victim.signal(syscall.SIGCONT) }, false)
		}},
	{name: "killed", on: allKinds, nodes: 2, lease: defaultLease,
		act: (*scene).killHolder},
}

// stopOutsideWrite stops the victim where it cannot hold SQLite's write lock.
func (s *scene) stopOutsideWrite() {
	defer tablesLocked(s.cluster)()
	s.victim.signal(syscall.SIGSTOP)
	time.Sleep(200 * time.Millisecond) // for all its threads to stop
}

// cutOff parts one node from the database for longer than some of its runs' grace.
func (s *scene) cutOff(cut, heal func(), victimAnswers bool) {
	gated, retried := work{Gated: true}, withGrace(s.lease)
	retried.Retries, retried.RetryOn, retried.RetryDelay = 1, []task.Outcome{task.Lost}, task.Duration(10*time.Minute)
	s.command("enduring", gated, job{Spec: withGrace(10 * time.Minute)})
	s.command("finishing", gated, job{Spec: retried})
	s.request("child", job{Spec: task.Spec{After: []string{"finishing"}}})
	s.command("patient", gated, job{period: time.Second, Spec: withGrace(s.lease)})
	s.command("frequent", gated, job{period: time.Second})
	s.command("wrapped", work{Gated: true, Wrapper: underTimeout}, job{period: time.Second})
	s.define()
	defer s.victim.keepTicking()()
	enduring, finishing := s.runByHand("enduring"), s.runByHand("finishing")
	patient := s.awaitStart(first("patient"))
	s.awaitStart(first("frequent"))
	s.awaitStart(first("wrapped"))
	s.awaitAllWell()

	cut()
	cutAt := time.Now()
	s.release(finishing.id())
	stopWatching := []func(){s.watchHealth(s.witness, s.noticing(), silentNode)}
	if victimAnswers {
		stopWatching = append(stopWatching, s.watchHealth(s.victim, s.noticing(), databaseTrouble))
	}
	death := s.watchForDeath(patient)
	graceUntil, frequentUntil := s.awaitSilence(patient.id()), s.awaitSilence(first("frequent"))
	s.expect(nothingSticks, frequentUntil.Before(cutAt.Add(s.lease*3/2)),
		"a task that is due each second is held for %s", frequentUntil.Sub(cutAt))

	// Only now can anybody sweep.
	defer s.witness.keepTicking()()
	takenOver := []string{"frequent", "wrapped", "patient"}
	var successor mark
	for _, name := range takenOver {
		successor = s.awaitStart(runID{name, 2})
		s.expectOutcome(nothingVanishes, first(name), task.Lost)
	}
	s.expect(grace, successor.At.After(graceUntil), "patient was taken over %s early", graceUntil.Sub(successor.At))
	early := graceUntil.Sub(death())
	s.expect(grace, early < s.lease*2/3, "patient was killed %s before the end of its grace", early)
	s.expectOutcome(nothingVanishes, finishing.id(), task.Lost)
	for _, stop := range stopWatching {
		stop()
	}

	heal()
	s.expectUnharmedBy(patient.id(), successor.id())
	s.expectLateOutcome(finishing.id(), task.Succeeded)
	s.expectChild("child", finishing)
	for _, name := range takenOver {
		s.expectLateOutcome(first(name), task.Interrupted)
	}
	s.expectCarriesOn(enduring)
	s.awaitEndOf(silentNode)
	// The other successors have no grace, so a hiccup of the machine may rightly end them.
	s.expectCarriesOn(successor)
}

// awaitSilence returns when the run's grace ends.
func (s *scene) awaitSilence(id runID) time.Time {
	silent := func(r *task.Run) bool { return r.Silent && r.GraceUntil != nil }
	return *s.awaitRun(honestHealth, id, "is shown as silent", silent).GraceUntil
}

// expectUnharmedBy waits for a swept run's result, which must not free the task
// under its next run. An overlap need not follow: that run's node may kill it first.
func (s *scene) expectUnharmedBy(swept, next runID) {
	anyRun := func(*task.Run) bool { return true }
	s.await(nothingVanishes, fmt.Sprint(swept, " has a late outcome"), func() bool {
		heard := s.awaitRun(nothingVanishes, swept, "is shown", anyRun).LateOutcome != ""
		outcome := s.awaitRun(nothingVanishes, next, "is shown", anyRun).Outcome
		s.expect(noOverlap, outcome == task.Running, "%s is %s once the node of %s is back", next, outcome, swept)
		return heard
	})
}

func (s *scene) expectLateOutcome(id runID, want task.Outcome) {
	run := s.awaitRun(nothingVanishes, id, "has a late outcome", func(r *task.Run) bool { return r.LateOutcome != "" })
	s.expect(nothingVanishes, run.Outcome == task.Lost && run.LateOutcome == want,
		"%s is %s and then %s, want lost and then %s", id, run.Outcome, run.LateOutcome, want)
}

// watchForDeath returns a function that waits for the run's process to be gone,
// and tells when that was first seen.
func (s *scene) watchForDeath(start mark) func() time.Time {
	seen := make(chan time.Time, 1)
	s.t.Cleanup(repeat(100*time.Millisecond, func(context.Context) {
		if len(seen) == 0 && !alive(s.dir, start) {
			seen <- time.Now()
		}
	}))
	return func() time.Time {
		s.awaitDeath(noOverlap, start)
		return <-seen
	}
}

// killHolder checks that no grace makes a dead node cost more than its lease.
func (s *scene) killHolder() {
	s.command("frequent", work{Gated: true}, job{period: 3 * time.Second})
	s.command("daily", work{Gated: true}, job{})
	s.startDaily(&s.jobs[1])
	defer s.victim.keepTicking()()
	s.awaitStart(first("frequent"))
	s.awaitStart(first("daily"))
	s.awaitAllWell()

	s.victim.process.Load().Kill()
	killedAt := time.Now()
	defer s.witness.keepTicking()()
	stopWatching := s.watchHealth(s.witness, s.noticing(), silentNode, failingTask)
	took := s.awaitStart(runID{"frequent", 2}).At.Sub(killedAt)
	s.t.Logf("the task went on %s after kill -9", took.Round(100*time.Millisecond))
	// The sweep waits 5s for living nodes, and the next tick and slot must come.
	s.expect(nothingSticks, took < s.lease+20*time.Second, "frequent went on only after %s", took)
	// The witness can see that the process has exited, so this one has no grace either.
	s.expectOutcome(nothingSticks, first("daily"), task.Lost)
	stopWatching()
}
