package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) pingURLCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ping-url NAME",
		Short: "Print a new ping URL for an external task",
		Long: `Print a new ping URL for an external task, and revoke the old one. The URL is shown
this once. Request it when the work has succeeded, or add /start, /fail or /EXITCODE.`,
		Example:           "  taskctl ping-url nas-backup",
		Args:              arguments("NAME"),
		ValidArgsFunction: completeTask,
		RunE: a.online(func(ctx context.Context, n *node, args []string) error {
			reply, err := n.CreatePingURLWithResponse(ctx, args[0])
			if err != nil {
				return err
			}
			created := reply.JSON201
			created.URL = cmp.Or(created.URL, strings.TrimRight(n.url.String(), "/")+created.Path)
			if a.json {
				return a.printJSON(created)
			}
			a.out.Printf("%s\n", created.URL)
			a.err.Printf("Any earlier URL has stopped working. End the job's crontab line with:\n" +
				"  ; curl -fsS -m 10 --retry 5 -o /dev/null URL/$?\n")
			return nil
		}),
	}
}
