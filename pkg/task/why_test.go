package task

import (
	"strings"
	"testing"
	"time"
)

func TestWhyNamesWhatIsInTheWay(t *testing.T) {
	for want, arrange := range map[string]func(*story, *Cluster){
		"Its next slot is in 30s": func(*story, *Cluster) {},
		"No tick has come yet":    func(_ *story, c *Cluster) { c.LastTick = 0 },
		"No tick has come for 1h": func(s *story, _ *Cluster) { s.at("12:59:30") },
		"It is disabled":          func(s *story, _ *Cluster) { s.Spec.Enabled = new(false) },
		"paused by ops for another 2h: disk.": func(s *story, _ *Cluster) {
			s.Pause(s.now, s.now.Add(2*time.Hour), "ops", "disk")
		},
		"no node has the labels region=us": func(s *story, _ *Cluster) { s.Spec.RunsOn = map[string]string{"region": "us"} },
		"--no-commands":                    func(_ *story, c *Cluster) { c.Nodes[0].Kinds = map[string][]string{} },
		"allows 2m at most": func(s *story, c *Cluster) {
			s.Spec.Timeout, c.Nodes[0].MaxTimeout = Duration(time.Hour), Duration(2*time.Minute)
		},
		`group "reports" is full (limit 2)`: func(s *story, c *Cluster) {
			s.at("12:00:05").Spec.Group, c.FullGroups = "reports", map[string]int{"reports": 2}
		},
		"attempt 2 of 4 follows its backoff, in 10s": func(s *story, _ *Cluster) {
			s.at("12:00:00").Spec.Retries = 3
			s.claim()
			s.finish(Failed)
		},
		"waiting for extract to succeed": func(s *story, _ *Cluster) {
			parent := tell(t, Spec{})
			parent.Spec.Name = "extract"
			s.Task = parent.child(Spec{}).Task
		},
		"no node can take it: a is shutting down": func(s *story, c *Cluster) {
			s.at("12:00:05")
			c.Nodes[0].Draining = true
		},
		"no node could take it now: a is silent": func(s *story, c *Cluster) {
			s.Spec.RunsOn = map[string]string{"region": "eu"}
			c.Nodes = append(c.Nodes, Node{Name: "elsewhere"})
			c.Nodes[0].Silent = true
		},
		"waits for a tick on a node that has room": func(s *story, c *Cluster) {
			s.at("12:00:05")
			c.Nodes = append(c.Nodes, Node{Name: "b", Draining: true})
		},
		"Unless the node is back within 20s": func(s *story, c *Cluster) {
			s.at("12:00:00").claim()
			c.Leases = map[int64]Lease{1: {ExpiresAt: clock("12:01:00"), Length: time.Minute}}
			s.at("12:00:40")
		},
		"is silent, and its grace is over": func(s *story, c *Cluster) {
			s.at("12:00:00").claim()
			c.Leases = map[int64]Lease{1: {ExpiresAt: clock("12:01:00"), Length: time.Minute}}
			s.at("14:00:00")
		},
		"is stuck: it timed out 1m ago": func(s *story, _ *Cluster) {
			s.at("12:00:00").claim()
			s.at("13:01:00")
		},
		"is stuck: process 7 may not be signalled.": func(s *story, _ *Cluster) {
			s.at("12:00:00").claim()
			s.Stop("canceled by ops")
			s.State.Current.Stuck = "process 7 may not be signalled"
		},
		"Run #1 has been going on a": func(s *story, _ *Cluster) { s.at("12:00:00").claim() },
	} {
		s := tell(t, Spec{Schedule: "* * * * *"})
		cluster := &Cluster{LastTick: s.now, Nodes: []Node{{Name: "a", Labels: map[string]string{"region": "eu"}}}}
		arrange(s, cluster)
		cluster.Now = s.now
		if got := s.Why(cluster); !strings.Contains(got, want) {
			t.Errorf("got %q, want it to say %q", got, want)
		}
	}
}
