package faults

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

var nodeScripts = []script{
	{name: "duplicate ticks", on: []string{postgres, sqlite}, nodes: 3, lease: 10 * lease,
		act: (*scene).tickTogether},
	{name: "stalled log", on: []string{sqlite}, nodes: 2, lease: 10 * lease,
		act: (*scene).stallLog},
	{name: "wrapped commands", on: []string{sqlite}, nodes: 1, lease: 10 * lease, args: selfTick,
		act: (*scene).wrapCommands},
}

// tickTogether ticks all nodes at once for some slots, and at no other time. So
// it knows which slots must run, and that a running task was offered to each.
func (s *scene) tickTogether() {
	s.command("long", work{Gated: true}, job{period: time.Second})
	s.define()
	stopTicking := s.victim.keepTicking()
	defer stopTicking()
	long := s.awaitStart(first("long"))
	stopTicking()

	s.request("pulse", job{period: time.Second})
	s.define()
	for range 4 {
		slot := time.Now().Truncate(time.Second).Add(time.Second)
		s.sleepUntil(slot.Add(clockStep))
		var ticks sync.WaitGroup
		for _, m := range s.members {
			ticks.Go(func() { s.tick(m) })
		}
		ticks.Wait()
		// The tick that holds the long run is still open, and may have been first.
		s.await(nothingVanishes, "pulse runs slot "+clock(slot), func() bool {
			starts := s.starts("pulse")
			return len(starts) > 0 && !starts[len(starts)-1].Slot.Before(slot)
		})
		s.awaitRun(nothingSticks, runID{"pulse", int64(len(s.starts("pulse")))}, "is recorded",
			func(r *task.Run) bool { return r.Outcome != task.Running })
	}
	s.expectCarriesOn(long)
}

// stallLog has nobody read the log of a node that has much to say.
func (s *scene) stallLog() {
	s.command("pulse", work{}, job{period: time.Second})
	for i := range 50 {
		s.request(fmt.Sprint("chatter-", i), job{period: time.Second})
	}
	s.define()
	defer s.victim.keepTicking()()
	node := s.victim.process.Load()
	s.awaitAllWell()

	resume := node.StallLog()
	s.awaitMore("pulse", 3)
	s.awaitHealth("health tells of the log", func(h *health) bool { return h.has(stalledLog) })
	stopWatching := s.watchHealth(s.witness, 0, stalledLog)
	s.awaitMore("pulse", 3)
	stopWatching()
	resume()
	s.awaitAllWell()

	node.StallLog()
	s.awaitMore("pulse", 1)
	s.victim.signal(syscall.SIGTERM)
	s.await(nothingSticks, "the node exits after SIGTERM", node.Exited)
}

// wrapCommands ends commands that have left their shell's process group.
func (s *scene) wrapCommands() {
	testkit.Need(s.t, "timeout")
	wrappers := []string{underTimeout, ownGroup}
	for _, wrapper := range wrappers {
		s.command(wrapper, work{Gated: true, Wrapper: wrapper}, job{})
	}
	s.define()
	s.awaitAllWell()
	for _, name := range wrappers {
		start := s.runByHand(name)
		s.insist("cancel "+name, func(ctx context.Context) error {
			_, err := s.victim.api().CancelTaskWithResponse(ctx, name, nil)
			return err
		})
		s.expectOutcome(nothingVanishes, start.id(), task.Canceled)
		s.expect(noOverlap, !alive(s.dir, start), "%s is recorded as canceled, and its process lives", start.id())
	}

	// These run back to back, so health must remember their failures while they run.
	restless := task.Spec{Timeout: task.Duration(time.Second), Overlap: task.OverlapQueue}
	for _, wrapper := range wrappers {
		s.command("hanging-"+wrapper, work{Gated: true, Wrapper: wrapper}, job{period: time.Second, Spec: restless})
	}
	s.define()
	s.expectOutcome(nothingSticks, first("hanging-"+underTimeout), task.TimedOut)
	stopWatching := s.watchHealth(s.witness, 0, failingTask)
	for _, wrapper := range wrappers {
		s.awaitMore("hanging-"+wrapper, 2)
	}
	stopWatching()

	orphans := []mark{s.runByHand(underTimeout), s.runByHand(ownGroup)}
	s.victim.process.Load().Kill()
	for _, start := range orphans {
		s.awaitDeath(noOverlap, start)
	}
}
