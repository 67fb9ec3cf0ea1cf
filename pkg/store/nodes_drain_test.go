package store

import (
	"errors"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

func (f *fixture) drainNode(name string) {
	f.t.Helper()
	f.update(func(tx *Tx) error {
		_, err := tx.DrainNode(name)
		return errors.Join(err, tx.AwaitClaims(name))
	})
}

func (f *fixture) resumeNode(name string) {
	f.t.Helper()
	f.update(func(tx *Tx) error {
		_, err := tx.ResumeNode(name)
		return err
	})
}

func (f *fixture) nodeNames() (names []string) {
	f.t.Helper()
	for _, node := range view(f, (*Tx).Nodes) {
		names = append(names, node.Name)
	}
	return names
}

func (f *fixture) unrunnable() int64 {
	f.t.Helper()
	nodes := view(f, (*Tx).Cluster).Nodes
	return view(f, func(tx *Tx) (int64, error) { return tx.Unrunnable(nodes) })
}

func onEveryNode(name string) task.Spec {
	spec := minutely(name)
	spec.EveryNode = true
	return spec
}

func TestDrainedNodeClaimsNothingEvenAfterARestart(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.join("a")
		f.due(minutely("backup"))
		f.drainNode("a")
		f.noteTick(task.Node{Name: "a", Stopped: true})
		f.join("a")
		want(t, "claimed", names(f.claimParts("a")), "[]")
		filter := everything
		filter.Node = "a"
		upcoming, err := f.Peek(t.Context(), []ClaimFilter{filter})
		f.check(err)
		want(t, "nothing to wait for", upcoming.Next[0].Due == task.Never, "true")
		want(t, "why", f.task("backup").Why(view(f, (*Tx).Cluster)),
			"It cannot run: every node that could run it is drained; resume one, as with taskctl node resume a.")
		want(t, "unrunnable", f.unrunnable(), "1")

		f.resumeNode("a")
		want(t, "unrunnable once resumed", f.unrunnable(), "0")
		want(t, "claimed once resumed", names(f.claimParts("a")), "[backup]")
	})
}

func TestDrainHoldsWhileTheNodesRowIsLocked(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		if f.dialect.traits().forUpdate == "" {
			t.Skip("there is one writer at a time")
		}
		f.join("a")
		f.due(minutely("backup"))
		f.drainNode("a")
		f.update(func(tx *Tx) error {
			f.check(tx.LockNode("a"))
			want(t, "claimed", names(f.claimParts("a")), "[]")
			return nil
		})
	})
}

func TestNoSlotWaitsForADrainedNode(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.join("a", "b")
		f.due(onEveryNode("clean"), follower("clean"))
		for _, when := range []string{"drained after the slot was dealt", "drained before"} {
			f.record(task.Succeeded, f.claimParts("a")...)
			f.drainNode("b")
			child := f.claimParts("a")
			want(t, when, names(child), "[child]")
			f.record(task.Succeeded, child...)
			want(t, "unrunnable", f.unrunnable(), "0")
			f.advance(time.Minute)
			f.join("a", "b")
		}
		f.record(task.Succeeded, f.claimParts("a")...)
		want(t, "failures", f.task("clean").State.ConsecutiveFailures, "0")
		f.record(task.Succeeded, f.claimParts("a")...)
		f.resumeNode("b")
		want(t, "once resumed", partsOf(f.claimParts("b")), "[b@12:02]")
	})
}

func TestNodesThatAreGoneLeaveNothingBehind(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.join("a", "pod", "repaired", "unticked")
		f.due(onEveryNode("clean"))
		f.record(task.Succeeded, f.claimParts("a")...)
		f.delete("clean")
		f.due(onEveryNode("tidy"))
		f.advance(time.Minute)
		f.record(task.Succeeded, f.claimParts("a")...)
		f.drainNode("repaired")
		f.drainNode("unticked")
		after := func(d time.Duration) []string {
			f.advance(d)
			f.join("a")
			f.check(f.RenewDrain(t.Context(), "unticked"))
			f.forgetOldNodes()
			return f.nodeNames()
		}
		parts := func() (names []string) {
			for _, part := range f.task("tidy").Parts {
				names = append(names, part.PartName())
			}
			return names
		}

		want(t, "after an hour", after(time.Hour), "[a pod repaired unticked]")
		want(t, "after a day", after(nodeKept), "[a repaired unticked]")
		want(t, "parts after a day", parts(), "[a repaired unticked]")
		want(t, "after a month", after(drainKept), "[a unticked]")
		want(t, "parts after a month", parts(), "[a unticked]")
		want(t, "the drain holds", names(f.claimParts("unticked")), "[]")
	})
}
