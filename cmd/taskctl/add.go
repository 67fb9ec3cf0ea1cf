package main

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

func (a *app) addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add NAME (--" + strings.Join(kindFlags(), " | --") + ")",
		Aliases: []string{"create"},
		Short:   "Create a task",
		Long:    "Create a task. Without --schedule or --after, it runs only when somebody starts it.",
		Example: `  taskctl add 'nightly backup' --schedule '30 2 * * *' --timezone Europe/Berlin \
    --command 'pg_dump -Fc -f shop.dump shop' --dir /var/backups --timeout 20m
  taskctl add sync-orders --schedule '@every 15s' --method POST --url https://shop.example/sync
  taskctl add upload --after 'nightly backup' --command ./upload.sh --retries 3`,
		Args:              arguments("NAME"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	fields := newSpecFlags(cmd)
	cmd.MarkFlagsOneRequired(kindFlags()...)
	cmd.RunE = a.online(func(ctx context.Context, n *node, args []string) error {
		if !utf8.ValidString(args[0]) {
			return usageErrorf("the name %w", task.ErrNotUTF8)
		}
		spec := task.Spec{Name: args[0]}
		if err := fields.applyTo(&spec); err != nil {
			return err
		}
		reply, err := n.CreateTaskWithResponse(ctx, spec)
		if err != nil {
			return listFaults(err, byField)
		}
		return a.saved(ctx, n, "Added", reply.JSON201)
	})
	return cmd
}

// saved reads a written task's schedule back, so that a wrong one is noticed now.
func (a *app) saved(ctx context.Context, n *node, verb string, t *api.Task) error {
	next := when(!t.NextRunAt.IsZero(), "next run "+a.out.When(t.NextRunAt))
	timing := join("; ", scheduleInWords(&t.Spec), next)
	if err := a.done(t, "%s.", join(". ", verb+" "+t.Name, timing)); err != nil {
		return err
	}
	a.warnOfProblems(*t)
	a.checkTicks(ctx, n)
	return nil
}
