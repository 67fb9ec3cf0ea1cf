package main

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/auth"
	"github.com/tickrun/tickrun/pkg/english"
	"github.com/tickrun/tickrun/pkg/manifest"
	"github.com/tickrun/tickrun/pkg/task"
)

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "export",
		Short:             "Print every definition as a task file",
		Long:              "Print every task, group, channel and calendar as a task file. Applying it changes nothing.",
		Example:           "  taskctl export > tasks.yaml",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.online(func(ctx context.Context, n *node, _ []string) error {
			status, err := n.status(ctx)
			if err != nil {
				return err
			}
			if status.Caller.Role != auth.Admin {
				a.warnf("only an admin's export is whole; in this one, %s stands for values that may be secret", api.Hidden)
			}
			progress := a.err.Progress("Exporting")
			reply, err := n.ExportWithResponse(unhurried(ctx))
			progress.Stop()
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(json.RawMessage(reply.Body))
			}
			if err := checkAllKnown(reply.Body); err != nil {
				return err
			}
			return a.printTaskFile(*reply.JSON200)
		}),
	}
}

func (a *app) printTaskFile(definitions task.Definitions) error {
	progress := a.err.Progress("Writing " + english.Count(len(definitions.Tasks), "task"))
	file, err := manifest.Marshal(definitions)
	progress.Stop()
	a.out.Printf("%s", string(file))
	return err
}
