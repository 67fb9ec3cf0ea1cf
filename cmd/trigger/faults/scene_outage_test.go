package faults

import (
	"context"
	"fmt"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

var selfTick = []string{"--self-tick"}

var outageScripts = []script{
	{name: "down for 90s", on: servers, nodes: 2, lease: defaultLease, args: selfTick,
		act: func(s *scene) { s.rideOut(serverDown, 90*time.Second) }},
	{name: "locked for 90s", on: allKinds, nodes: 2, lease: defaultLease, args: selfTick,
		act: func(s *scene) { s.rideOut(tablesLocked, 90*time.Second) }},
	{name: "locked for four leases", on: []string{sqlite}, nodes: 2, lease: lease, args: selfTick,
		act: func(s *scene) { s.rideOut(tablesLocked, 4*lease) }},
}

// rideOut has the database fail under three runs: one that outlasts the outage,
// and two that end during it, of which one has no grace.
func (s *scene) rideOut(begin outage, length time.Duration) {
	gated := work{Gated: true}
	s.command("backup", gated, job{})
	s.command("report", gated, job{Spec: task.Spec{Retries: 1, RetryOn: []task.Outcome{task.Lost}}})
	s.request("child", job{Spec: task.Spec{After: []string{"report"}}})
	s.request("rescue", job{Spec: task.Spec{AfterFailure: []string{"report"}}})
	s.request("pulse", job{period: 2 * time.Second})
	// Nodes have a third of a lease to come back first, which must outlast any hiccup.
	withFrequent := s.lease == defaultLease
	if withFrequent {
		s.command("frequent", gated, job{period: 5 * time.Second})
	}
	s.startDaily(&s.jobs[0], &s.jobs[1])
	backup, report := s.awaitStart(first("backup")), s.awaitStart(first("report"))
	if withFrequent {
		s.awaitStart(first("frequent"))
	}
	s.awaitAllWell()

	func() {
		defer begin(s.cluster)()
		began := time.Now()
		for _, m := range s.members {
			defer s.watchHealth(m, s.noticing(), databaseTrouble)()
		}
		s.sleepUntil(began.Add(length / 6))
		s.release(report.id())
		s.release(first("frequent"))
		s.sleepUntil(began.Add(length))
		s.expect(grace, alive(s.dir, backup), "backup was killed during the outage")
	}()

	over := time.Now()
	s.expectOutcome(grace, report.id(), task.Succeeded)
	s.expectChild("child", report)
	s.t.Logf("the child started %s after the outage", time.Since(over).Round(100*time.Millisecond))
	if withFrequent {
		s.expectOutcome(grace, first("frequent"), task.Succeeded)
	}
	s.awaitMore("pulse", 2)
	s.expectCarriesOn(backup)
	s.awaitAllWell()
	s.expect(once, len(s.starts("report")) == 1, "report was done twice")
	s.expect(chainRules, len(s.starts("rescue")) == 0, "rescue ran after a success")
}

// startDaily defines the tasks, with these ones due daily from a moment on.
func (s *scene) startDaily(daily ...*job) {
	// A slot that has passed by the time it is applied never runs.
	for ahead, caught := notice, false; !caught && !s.alarmed(); ahead *= 2 {
		slot := time.Now().UTC().Add(ahead)
		for _, j := range daily {
			j.Schedule = fmt.Sprint(slot.Second(), slot.Minute(), slot.Hour(), " * * *")
		}
		s.define()
		s.insist("read "+daily[0].Name, func(ctx context.Context) error {
			reply, err := s.witness.api().GetTaskWithResponse(ctx, daily[0].Name)
			if err == nil {
				t := reply.JSON200
				caught = !t.NextRunAt.After(slot) || string(t.Status) == task.StatusRunning.String()
			}
			return err
		})
	}
}
