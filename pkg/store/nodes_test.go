package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

func (f *fixture) noteTick(node task.Node) {
	f.t.Helper()
	f.check(f.Announce(f.t.Context(), &node, true))
}

func (f *fixture) forgetOldNodes() {
	f.t.Helper()
	f.update(func(tx *Tx) error { return tx.forgetNodes(tx.Now) })
}

// nodeStates describes the cluster, as in "[a:live b:silent c:away] ticking".
func (f *fixture) nodeStates() string {
	f.t.Helper()
	cluster := view(f, (*Tx).Cluster)
	var states []string
	for _, node := range cluster.Nodes {
		state := "away"
		if node.Silent {
			state = "silent"
		} else if node.Live {
			state = "live"
		}
		states = append(states, node.Name+":"+state)
	}
	if cluster.Ticking() {
		return fmt.Sprint(states, " ticking")
	}
	return fmt.Sprint(states)
}

func TestSelfTickingNodeGoesSilentUnlessItStopped(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		every := task.Duration(5 * time.Second)
		f.noteTick(task.Node{Name: "killed", TickEvery: every})
		f.noteTick(task.Node{Name: "stopped", TickEvery: every, Stopped: true})
		f.advance(15 * time.Second)
		want(t, "three ticks later", f.nodeStates(), "[killed:live stopped:away] ticking")
		f.advance(10 * time.Second)
		want(t, "five ticks later", f.nodeStates(), "[killed:silent stopped:away]")

		f.advance(task.NodeMemory)
		f.noteTick(task.Node{Name: "new"})
		want(t, "long after", f.nodeStates(), "[new:live] ticking")
	})
}

func TestTickedNodeIsSilentOnlyWhileItHoldsRuns(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("backup"))
		f.noteTick(task.Node{Name: "node"})
		f.holder()
		f.advance(40 * time.Second)
		want(t, "with an idle lease", f.nodeStates(), "[node:live] ticking")

		f.claim()
		f.advance(40 * time.Second)
		want(t, "with a run", f.nodeStates(), "[node:silent] ticking")
		f.noteTick(task.Node{Name: "node"})
		want(t, "started again under its name", f.nodeStates(), "[node:live] ticking")
	})
}

func TestDrainingNodeLivesByItsLease(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("backup"))
		f.claim()
		f.noteTick(task.Node{Name: "node", TickEvery: task.Duration(time.Second), Draining: true})
		f.advance(20 * time.Second)
		want(t, "it ticks no more", f.nodeStates(), "[node:live]")
	})
}

func TestNodeSeenInTheFutureIsNotBelieved(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		const year = 365 * 24 * time.Hour
		f.noteTick(task.Node{Name: "node"})
		f.advance(year)
		f.noteTick(task.Node{Name: "traveller"})
		f.holder()
		f.advance(10*time.Minute - year)
		want(t, "the clock is right again", f.nodeStates(), "[node:away]")

		f.forgetOldNodes()
		want(t, "after pruning", f.nodeStates(), "[node:away]")
		f.advance(year - 10*time.Minute)
		want(t, "a year later", f.nodeStates(), "[node:live]")
	})
}
