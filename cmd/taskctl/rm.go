package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/api"
)

func (a *app) rmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "rm NAME",
		Aliases:           []string{"remove", "delete"},
		Short:             "Delete a task",
		Long:              "Delete a task. A run in progress finishes, and the history stays until retention takes it.",
		Example:           "  taskctl rm backup\n  taskctl rm backup --yes",
		Args:              arguments("NAME"),
		ValidArgsFunction: completeTask,
	}
	yes := yesFlag(cmd)
	cmd.RunE = a.online(func(ctx context.Context, n *node, args []string) error {
		t, err := n.task(ctx, args[0])
		if err != nil {
			return err
		}
		if !*yes {
			if !a.prompt.Interactive() {
				return usageErrorf("cannot ask before deleting task %q: pass --yes", t.Name)
			}
			if typed, _ := a.prompt.Ask(fmt.Sprintf("Type %s to delete it:", t.Name)); typed != t.Name {
				return fmt.Errorf("that is not its name; %w", errUnchanged)
			}
		}
		if _, err := n.DeleteTaskWithResponse(ctx, t.Name, &api.DeleteTaskParams{IfMatch: t.ETag()}); err != nil {
			return err
		}
		running := when(t.CurrentRun != nil, fmt.Sprintf(" Run #%d goes on to its end.", t.RunNumber))
		return a.done(t, "Deleted %s.%s", t.Name, running)
	})
	return cmd
}
