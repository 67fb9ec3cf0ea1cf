package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/cmd/taskctl/internal/term"
	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/english"
)

func (a *app) rewindCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rewind",
		Short: "Bring stored times back after the database's clock was ahead",
		Long: `Bring slots, retries and waiting runs back to the present, after the database's
clock was ahead and is right again. A slot that ran early will run again at its
true time. Tasks whose times are right are left alone, so it is safe to repeat.
It shows how many tasks it would change, and asks.`,
		Example:           "  taskctl rewind --dry-run\n  taskctl rewind --yes",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "only count the tasks")
	yes := yesFlag(cmd)
	cmd.RunE = a.online(func(ctx context.Context, n *node, _ []string) error {
		if !*yes || *dryRun {
			plan, err := n.rewind(ctx, true)
			if err != nil {
				return err
			}
			if *dryRun {
				return a.reportRewind(plan, "Would rewind")
			}
			if err := a.confirmRewind(plan); err != nil {
				return err
			}
		}
		result, err := n.rewind(ctx, false)
		if err != nil {
			return err
		}
		return a.reportRewind(result, "Rewound")
	})
	return cmd
}

func (n *node) rewind(ctx context.Context, dryRun bool) (*api.RewindResult, error) {
	reply, err := n.RewindWithResponse(unhurried(ctx), &api.RewindParams{DryRun: dryRun})
	if err != nil {
		return nil, err
	}
	return reply.JSON200, nil
}

// confirmRewind shows the database's clock: were that behind, slots that ran on
// time would run again.
func (a *app) confirmRewind(plan *api.RewindResult) error {
	if plan.Changed == 0 {
		return nil
	}
	tasks := english.Count(plan.Changed, "task")
	question := fmt.Sprintf("The database's clock says %s. %s\nIf that time is right, rewind %s?",
		term.Stamp(plan.Now), plan.Warning, tasks)
	return a.confirm(false, "rewinding "+tasks, question)
}

func (a *app) reportRewind(r *api.RewindResult, verb string) error {
	if r.Running > 0 {
		defer a.warnf("left alone: %s whose run in progress began early; rewind again once that has ended",
			english.Count(r.Running, "task"))
	}
	told := fmt.Sprintf("%s %s to %s.", verb, english.Count(r.Changed, "task"), term.Stamp(r.Now))
	return a.done(r, "%s", join(" ", told, r.Warning))
}
