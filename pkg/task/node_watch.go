package task

import "time"

// NodeWatch is how far the cluster has got with a node that it does not hear from.
type NodeWatch struct {
	// SuspectedAt is when it was found quiet by a node that could write to the database.
	SuspectedAt Time
	Verdict     NodeVerdict
}

// NodeVerdict is what became of a suspicion that lasted. Its numbers are stored.
type NodeVerdict int64

// The verdicts.
const (
	NodeUnjudged NodeVerdict = iota
	NodeDown                 // and the channels have been told
	NodeUnneeded             // it held no runs, did not tick itself, and no task is tied to it
)

// Watcher is a node that looks for others that are down.
type Watcher struct {
	Name string
	// Patience is how long a node that ticks itself or holds runs may need to be heard after an outage.
	Patience time.Duration
	// AfterOutage means that the database has failed it since it last looked,
	// so the time that others were quiet proves nothing.
	AfterOutage bool
}

// Next returns what the node's Watch should be now. For a node that is only away,
// the caller makes NodeDown into NodeUnneeded unless tasks are tied to it.
func (w Watcher) Next(n *Node, now Time) NodeWatch {
	state, watch := n.State(), n.Watch
	patience := w.Patience
	if state == NodeAway {
		patience = OverdueAfter // it is heard only at its next tick
	}
	switch {
	case state != NodeSilent && state != NodeAway:
		return NodeWatch{}
	case watch.Verdict == NodeDown || n.Name == w.Name:
		return watch
	case watch.SuspectedAt <= n.SeenAt || watch.SuspectedAt.AheadOf(now):
		return NodeWatch{SuspectedAt: now}
	case watch.Verdict == NodeUnneeded && state == NodeAway:
		return watch
	case watch.Verdict == NodeUnneeded || w.AfterOutage:
		return NodeWatch{SuspectedAt: now}
	case now.Sub(watch.SuspectedAt) >= patience:
		watch.Verdict = NodeDown
	}
	return watch
}

// News returns what the channels hear when the node's Watch changes to next, if anything.
func (n *Node) News(now Time, next NodeWatch) (event Event, ok bool) {
	event = Event{Kind: EventNodeDown, Node: n.Name, At: now.Std()}
	unseen := roughly(now.Sub(n.SeenAt))
	switch {
	case (next.Verdict == NodeDown) == (n.Watch.Verdict == NodeDown):
		return Event{}, false
	case next.Verdict != NodeDown:
		event.Kind = EventNodeUp
		if n.Stopped {
			event.Detail = "it has since shut down cleanly"
		}
	case n.Lost:
		event.Detail = "it stopped renewing its lease, and its runs were lost"
	case n.MissedTicks(now):
		event.Detail = "it ticks itself, and has not been heard from for " + unseen
	case n.Silent:
		event.Detail = "it holds runs, and has stopped renewing its lease"
	default:
		event.Detail = "no other node can run some of its tasks, and no tick has reached it for " + unseen
	}
	return event, true
}
