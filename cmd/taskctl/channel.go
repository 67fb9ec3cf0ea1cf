package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/cmd/taskctl/internal/term"
	"github.com/tickrun/tickrun/pkg/api"
)

func (a *app) channelCommand() *cobra.Command {
	return family("channel", "List and test notification channels",
		&cobra.Command{
			Use:               "list",
			Aliases:           []string{"ls"},
			Short:             "List channels and their health",
			Example:           "  taskctl channel list",
			Args:              arguments(),
			ValidArgsFunction: cobra.NoFileCompletions,
			RunE:              a.online(a.listChannels),
		},
		&cobra.Command{
			Use:               "test NAME",
			Short:             "Send a test message through a channel",
			Example:           "  taskctl channel test ops",
			Args:              arguments("NAME"),
			ValidArgsFunction: completeChannel,
			RunE:              a.online(a.testChannel),
		})
}

func (a *app) listChannels(ctx context.Context, n *node, _ []string) error {
	reply, err := n.ListChannelsWithResponse(ctx)
	if err != nil {
		return err
	}
	table := a.out.Table("NAME", "TYPE", "STATE", "PENDING", "LAST SENT", "ERROR").Elastic("ERROR")
	const ifEmpty = "There are no channels. Declare one under 'channels' in a task file, and apply it."
	return printList(a, reply.JSON200.Channels, ifEmpty, table, func(c *api.ChannelHealth) []term.Text {
		return []term.Text{term.Bold.Text(c.Name), term.Plain(c.Type), channelState(c), digits(c.Pending),
			term.Plain(a.out.When(c.LastSentAt)), term.Plain(c.LastError)}
	})
}

func channelState(c *api.ChannelHealth) term.Text {
	if c.Failing {
		return term.Red.Text("failing")
	}
	return term.Plain("ok")
}

func (a *app) testChannel(ctx context.Context, n *node, args []string) error {
	progress := a.err.Progress("Sending")
	_, err := n.TestChannelWithResponse(ctx, args[0])
	progress.Stop()
	if err != nil {
		return err
	}
	return a.done(map[string]any{"name": args[0], "sent": true}, "Sent a test message through %s.", args[0])
}
