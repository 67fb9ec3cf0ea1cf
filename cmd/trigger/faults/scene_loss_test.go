package faults

import (
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

var lossScripts = []script{
	{name: "lost commits", on: servers, nodes: 1, lease: lease, args: selfTick,
		act: func(s *scene) { s.forget(s.crashUnsaved) }},
	{name: "failover", on: []string{postgres}, nodes: 1, lease: lease, args: selfTick,
		act: func(s *scene) {
			s.forget(func() func() {
				return s.failOver(func() {
					// A replica answers every read, so it is easily taken for healthy.
					s.eachProxy((*databases.Proxy).Heal)
					s.watchHealth(s.witness, s.noticing(), databaseTrouble)()
				})
			})
		}},
}

// forget has the database lose the record of one run and the claim of another,
// while the lease that holds them lives on.
func (s *scene) forget(begin func() (strike func())) {
	for _, name := range []string{"untouched", "unrecorded", "unclaimed"} {
		s.command(name, work{Gated: true}, job{Spec: withGrace(10 * time.Minute)})
	}
	s.define()
	untouched, unrecorded := s.runByHand("untouched"), s.runByHand("unrecorded")

	strike := begin()
	s.release(unrecorded.id())
	s.expectOutcome(nothingVanishes, unrecorded.id(), task.Succeeded)
	unclaimed := s.runByHand("unclaimed")
	s.awaitAllWell()
	s.loseCommits(strike)
	if lost := &s.evidence.lost; !lost.records[unrecorded.id()] || lost.claims[unclaimed.id()] != 1 {
		s.t.Fatalf("the database lost %+v, want a record and a claim", lost)
	}

	stopWatching := s.watchHealth(s.witness, s.noticing(), stuckRun, failingTask)
	s.expectOutcome(nothingVanishes, unrecorded.id(), task.Lost)
	s.awaitDeath(noOverlap, unclaimed)
	stopWatching()

	s.expectCarriesOn(untouched)
	s.expectCarriesOn(s.runByHand("unrecorded"))
	s.expectCarriesOn(s.runByHand("unclaimed"))
	s.awaitAllWell()
	s.readHistory()
}
