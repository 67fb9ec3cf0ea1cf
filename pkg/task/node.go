package task

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Node is what the cluster knows of one trigger process.
type Node struct {
	Name       string            `json:"name"`
	Version    string            `json:"version"`
	Labels     map[string]string `json:"labels"` // with "node"
	NoCommands bool              `json:"no_commands,omitempty"`
	// MaxTimeout is the longest timeout that fits the Budget. Zero is no limit.
	Budget     Duration `json:"budget,omitempty"`
	MaxTimeout Duration `json:"max_timeout,omitempty"`
	// TickEvery is set on a node that ticks itself.
	TickEvery Duration `json:"tick_every,omitempty"`

	Draining bool `json:"draining,omitempty"`
	Stopped  bool `json:"stopped,omitempty"` // it shut down cleanly
	// Trouble is what the node is failing to do, such as "cannot record runs".
	Trouble    string `json:"trouble,omitempty"`
	LogStalled bool   `json:"log_stalled,omitempty"`

	JoinedAt Time `json:"-"`
	SeenAt   Time `json:"-"` // its start or its last tick
	LastTick Time `json:"-"`
	Live     bool `json:"-"` // seen lately, or holding a lease, and not stopped
	// Silent marks a node that should be showing signs of life and is not.
	Silent bool `json:"-"`
}

// A node that ticks itself is silent after this many ticks, or this long if that is more.
const (
	silentTicks  = 4
	leastSilence = 10 * time.Second
)

// MissedTicks reports whether the node ticks itself and has not been heard to
// for several ticks, although it never said that it had stopped.
func (n *Node) MissedTicks(now Time) bool {
	return n.TickEvery != 0 && !n.Stopped && now.Sub(n.SeenAt) > max(silentTicks*n.TickEvery.Std(), leastSilence)
}

// canRun reports whether the node's labels, executors and budget suit a task.
func (n *Node) canRun(s *Spec) bool {
	return n.hasLabels(s.RunsOn) && n.Accepts(Needs{Kind: s.Kind(), Timeout: s.Timeout.Std()})
}

// Needs is what a task asks of a node, in the form that claims select by.
type Needs struct {
	Kind      Kind
	Placement int64
	Timeout   time.Duration // zero if unset, which fits every node
	// Target stands for the host that a request goes to. It is zero for a command.
	Target int64
}

// Needs returns what the task asks of a node.
func (s *Spec) Needs() Needs {
	return Needs{Kind: s.Kind(), Placement: placement(s.RunsOn), Timeout: s.Timeout.Std(), Target: s.Target()}
}

// placement condenses a set of labels into one number. No labels give zero.
func placement(labels map[string]string) int64 {
	if len(labels) == 0 {
		return 0
	}
	return hash(labelText(labels))
}

func labelText(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ",")
}

// Placements lists the placement of every runs_on that the node satisfies: one
// for each subset of its labels, which is why labels are few.
func (n *Node) Placements() []int64 {
	subsets := []map[string]string{{}}
	for key, value := range n.Labels {
		for _, subset := range subsets {
			wider := maps.Clone(subset)
			wider[key] = value
			subsets = append(subsets, wider)
		}
	}
	placements := make([]int64, len(subsets))
	for i, subset := range subsets {
		placements[i] = placement(subset)
	}
	slices.Sort(placements)
	return placements
}

func (n *Node) hasLabels(labels map[string]string) bool {
	for key, value := range labels {
		if n.Labels[key] != value {
			return false
		}
	}
	return true
}

// Accepts reports whether the node's executors and budget suit a task. Labels
// are a separate question.
func (n *Node) Accepts(needs Needs) bool {
	return (needs.Kind != KindCommand || !n.NoCommands) && (n.MaxTimeout == 0 || needs.Timeout <= n.MaxTimeout.Std())
}

// Problem says why none of the nodes can run the task, or returns "".
func (t *Task) Problem(nodes []Node) string {
	if _, err := t.slots(); err != nil {
		return "its stored definition cannot be read: " + err.Error()
	}
	if t.State.Problem != "" {
		return "a node could not read its definition: " + t.State.Problem
	}
	if len(nodes) == 0 || !t.Spec.IsEnabled() {
		return ""
	}
	needs := Needs{Kind: t.Spec.Kind(), Timeout: t.Spec.Timeout.Std()}
	labelled, longest := false, Duration(0)
	for i := range nodes {
		if node := &nodes[i]; node.hasLabels(t.Spec.RunsOn) {
			if node.Accepts(needs) {
				return ""
			}
			labelled = true
			if node.Accepts(Needs{Kind: needs.Kind}) {
				longest = max(longest, node.MaxTimeout)
			}
		}
	}
	switch {
	case !labelled:
		return "no node has the labels " + labelText(t.Spec.RunsOn) + "; start one with --labels, or change runs_on"
	case longest == 0:
		return "it is a command, and every node that it may run on has --no-commands"
	}
	return fmt.Sprintf("its timeout of %s fits no node's budget, which allows %s at most; shorten it or raise --budget", t.Spec.Timeout, longest)
}
