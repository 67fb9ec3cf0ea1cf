package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/english"
)

// canceled is what cancel prints with --json.
type canceled struct {
	api.Cancellation
	Backfill *api.Backfill `json:"backfill,omitempty"`
}

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel NAME [NUMBER]",
		Aliases: []string{"stop"},
		Short:   "Stop a task's run and its backfill",
		Long: `Stop a task's run, on whichever node it is, and drop its backfill and any waiting
retry or manual run. With NUMBER, cancel only that run, in progress or waiting,
and let a backfill go on.`,
		Example:           "  taskctl cancel backup\n  taskctl cancel backup 42\n  taskctl cancel report --backfill",
		Args:              arguments("NAME", "[NUMBER]"),
		ValidArgsFunction: completeTask,
	}
	onlyBackfill := cmd.Flags().Bool("backfill", false, "drop only the backfill, and let the run in progress finish")
	cmd.RunE = a.online(func(ctx context.Context, n *node, args []string) error {
		number, err := runNumber(args)
		if err != nil {
			return err
		}
		if number != 0 && *onlyBackfill {
			return usageErrorf("give a run's number or --backfill, not both")
		}
		params := &api.CancelTaskParams{Number: number}
		t, err := n.task(ctx, args[0])
		if refusedWith(err, http.StatusNotFound) && !*onlyBackfill {
			// A deleted task's run goes on, and can be canceled.
			if reply, cancelErr := n.CancelTaskWithResponse(ctx, args[0], params); cancelErr == nil {
				return a.done(reply.JSON202, "%s", reply.JSON202.Message)
			}
		}
		if err != nil {
			return err
		}
		result := canceled{Cancellation: api.Cancellation{Task: t.Name}}
		dropped := ""
		// The backfill goes first, or its next slot would follow the canceled run.
		if *onlyBackfill || t.Backfill != nil && number == 0 {
			reply, err := n.CancelBackfillWithResponse(ctx, t.Name)
			if err != nil {
				return err
			}
			result.Backfill = reply.JSON200
			left := english.Count(reply.JSON200.Remaining, "slot")
			dropped = fmt.Sprintf("Dropped the backfill of %s, with %s left.", t.Name, left)
		}
		if !*onlyBackfill {
			reply, err := n.CancelTaskWithResponse(ctx, t.Name, params)
			if err == nil {
				result.Cancellation = *reply.JSON202
			} else if dropped == "" || !refusedWith(err, http.StatusConflict) {
				return fmt.Errorf("%s%w", when(dropped != "", "the backfill was dropped, but "), err)
			}
		}
		result.Message = join(" ", dropped, result.Message)
		return a.done(result, "%s", result.Message)
	})
	return cmd
}
