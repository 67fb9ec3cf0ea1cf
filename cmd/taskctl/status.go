package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/cmd/taskctl/internal/term"
	"github.com/tickrun/tickrun/pkg/api"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "status",
		Short:             "Show how ticks, nodes, tasks and channels are doing",
		Example:           "  taskctl status\n  taskctl status --check > /dev/null || echo 'Tickrun needs a look'",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	check := cmd.Flags().Bool("check", false, "exit with 1 unless all is well")
	cmd.RunE = a.online(func(ctx context.Context, n *node, _ []string) error {
		status, err := n.status(ctx)
		if err != nil {
			return err
		}
		if a.json {
			err = a.printJSON(status)
		} else {
			a.out.Fields(a.statusFields(n, status)...)
		}
		a.warnOfSilence(status)
		if *check && !status.Healthy {
			return errors.New(status.Summary)
		}
		return err
	})
	return cmd
}

func (a *app) statusFields(n *node, s *api.Status) []term.Field {
	health := term.Red
	if s.Healthy {
		health = term.Green
	}
	tasks := s.Tasks
	fields := []term.Field{
		{Label: "health", Value: health.Text(s.Summary)},
		field("last tick", cmp.Or(a.out.When(s.LastTickAt), "never")),
		field("tasks", fmt.Sprintf("%d in all, %d running, %d failed, %d overdue, %d paused%s", tasks.Total, tasks.Running,
			tasks.Failed, tasks.Overdue, tasks.Paused, when(tasks.Unrunnable > 0, fmt.Sprintf(", %d that no node can run", tasks.Unrunnable)))),
		{Label: "all paused", Value: term.Yellow.Text(a.pauseText(s.PauseAll))},
	}
	for _, live := range s.Nodes {
		labels := maps.Clone(live.Labels)
		delete(labels, "node") // every node's name
		fields = append(fields, field("node", live.Name+": "+join(", ",
			fmt.Sprintf("%d running", live.Running), "seen "+a.out.When(live.LastSeenAt),
			strings.Join(pairs(labels, "="), " "), when(!live.Commands, "no commands"),
			when(live.Budget != 0, "budget "+live.Budget.String()), when(live.Version != s.Version, live.Version))))
	}
	for _, channel := range s.Channels {
		state := channelState(&channel)
		fields = append(fields, term.Field{Label: "channel", Value: state.Color.Text(channel.Name + ": " + join(", ",
			state.Plain, when(channel.Pending > 0, fmt.Sprintf("%d pending", channel.Pending)), when(channel.Failing, channel.LastError)))})
	}
	return append(fields,
		field("url", fmt.Sprintf("%s (%s)", n.url, s.Version)),
		field("token", fmt.Sprintf("%s (%s)", s.Caller.Name, s.Caller.Role)))
}

func (a *app) pauseText(p *api.Pause) string {
	if p == nil {
		return ""
	}
	return join(", ", a.out.When(p.Since), "by "+p.By, when(!p.Until.IsZero(), "ends "+a.out.When(p.Until)), p.Reason)
}
