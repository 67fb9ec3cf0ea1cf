package service

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/auth"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/version"
)

// GetStatus says how the whole system is doing.
func (s *Service) GetStatus(ctx context.Context, c Caller) (status api.Status, err error) {
	err = s.view(ctx, c, auth.Read, func(tx *store.Tx) error {
		cluster, err := tx.Cluster()
		if err == nil {
			status, err = readStatus(tx, c, cluster)
		}
		return err
	})
	return status, err
}

func readStatus(tx *store.Tx, c Caller, cluster *task.Cluster) (status api.Status, err error) {
	status = api.Status{
		Troubles: []api.Trouble{}, Now: tx.Now.Std(), Version: version.String(), Caller: api.Caller{Name: c.Name, Role: c.Role},
		LastTickAt: instant(cluster.LastTick), Ticking: cluster.Ticking(),
	}
	counts, err := tx.Counts()
	if err != nil {
		return status, err
	}
	unrunnable, err := tx.Unrunnable(cluster.Nodes)
	if err != nil {
		return status, err
	}
	status.Tasks = api.TaskCounts{
		Total: int(counts.Tasks), Running: int(counts.Running), Failed: int(counts.Failed),
		Overdue: int(counts.Overdue), Paused: int(counts.Paused), Unrunnable: int(unrunnable),
	}
	if status.Nodes, err = liveNodes(tx, cluster); err != nil {
		return status, err
	}
	if status.Channels, err = channelHealth(tx); err != nil {
		return status, err
	}
	hold, err := tx.Hold()
	if hold != nil {
		status.PauseAll = presentPause(hold, true)
	}
	status.Summary, status.Healthy = summarize(&status)
	return status, err
}

func liveNodes(tx *store.Tx, cluster *task.Cluster) ([]api.Node, error) {
	runs, _, err := tx.Runs(store.RunFilter{Outcome: task.Running}, "", math.MaxInt32)
	running := map[string]int{}
	for _, run := range runs {
		running[run.Node]++
	}
	nodes := []api.Node{}
	for _, n := range cluster.Nodes {
		if n.Live {
			nodes = append(nodes, api.Node{
				Name: n.Name, Version: n.Version, Labels: n.Labels, LastSeenAt: n.SeenAt.Std(),
				Running: running[n.Name], Commands: !n.NoCommands, Budget: n.Budget,
			})
		}
	}
	return nodes, err
}

// summarize puts the status in a sentence, the gravest trouble first.
func summarize(s *api.Status) (sentence string, healthy bool) {
	switch {
	case s.LastTickAt.IsZero():
		return "No tick has come yet, so nothing runs; start trigger with --self-tick, or have a scheduler POST /tick every minute.", false
	case !s.Ticking:
		return fmt.Sprintf("No tick has come for %s, so nothing runs; start trigger with --self-tick, or check the scheduler that should POST /tick.",
			task.Duration(s.Now.Sub(s.LastTickAt).Truncate(time.Minute))), false
	}
	failingChannels := 0
	for _, channel := range s.Channels {
		if channel.Failing {
			failingChannels++
		}
	}
	var troubles []string
	if s.PauseAll != nil {
		troubles = append(troubles, "All tasks are paused by "+s.PauseAll.By)
	}
	for _, trouble := range []struct {
		count      int
		noun, what string
	}{
		{s.Tasks.Failed, "task", "failing"}, {s.Tasks.Overdue, "task", "overdue"},
		{s.Tasks.Unrunnable, "task", "without a node to run on"}, {failingChannels, "channel", "not delivering"},
	} {
		if trouble.count > 0 {
			troubles = append(troubles, areText(trouble.count, trouble.noun, trouble.what))
		}
	}
	switch {
	case len(troubles) > 0:
		return strings.Join(troubles, "; ") + ".", false
	case s.Tasks.Total == 0:
		return "Ticks are coming, and there are no tasks yet.", true
	case s.Tasks.Paused > 0:
		return "Nothing is failing or overdue; " + areText(s.Tasks.Paused, "task", "paused") + ".", true
	}
	return "All is well: ticks are coming, and nothing is failing or overdue.", true
}

func areText(count int, noun, what string) string {
	if count == 1 {
		return plural(count, noun) + " is " + what
	}
	return plural(count, noun) + " are " + what
}
