package task

import "slices"

// NodeState is how a node is doing, in one word.
type NodeState string

// The states.
const (
	NodeLive         NodeState = "live"
	NodeDrained      NodeState = "drained"
	NodeShuttingDown NodeState = "shutting_down"
	NodeStopped      NodeState = "stopped"
	NodeSilent       NodeState = "silent"
	NodeAway         NodeState = "away" // no tick has reached it lately
)

// NodeStates lists every state.
var NodeStates = []NodeState{NodeLive, NodeDrained, NodeShuttingDown, NodeStopped, NodeSilent, NodeAway}

// State sums up what is known of the node.
func (n *Node) State() NodeState {
	switch {
	case n.Stopped:
		return NodeStopped
	case n.Silent || n.Lost:
		return NodeSilent
	case !n.Live:
		return NodeAway
	case n.Draining:
		return NodeShuttingDown
	case n.Drained:
		return NodeDrained
	}
	return NodeLive
}

// IsUp reports whether the node's process is known to be there.
func (n *Node) IsUp() bool { return n.Live && !n.Silent && !n.Lost }

func (c *Cluster) isDrained(name string) bool {
	return slices.ContainsFunc(c.Nodes, func(n Node) bool { return n.Name == name && n.Drained })
}

// ExcuseNode ends the wait of slots for a node's part that has not started, and
// reports whether there was one. The part keeps them, for when the node is back.
func (t *Task) ExcuseNode(now Time, name string) (excused bool) {
	i := slices.IndexFunc(t.Parts, func(part *Task) bool { return part.State.Part == name })
	if i < 0 || !t.Spec.EveryNode {
		return false
	}
	part := t.Parts[i]
	part.State.Queue = slices.Clone(part.State.Queue)
	for i := range part.State.Queue {
		start := &part.State.Queue[i]
		round := t.round(start.Round)
		if round == nil {
			continue
		}
		if round.Parts == 1 {
			t.partEnded(now, part, start, Canceled, "")
		} else {
			round.Parts--
			t.closeIfEnded(now, round)
		}
		start.Round = 0
		excused = true
	}
	return excused
}
