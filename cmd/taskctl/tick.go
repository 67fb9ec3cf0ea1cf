package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/cmd/taskctl/internal/term"
	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/english"
	"github.com/tickrun/tickrun/pkg/task"
)

func (a *app) tickCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tick",
		Short: "Run what is due",
		Long: `Send one tick, as a scheduler would. The node runs what is due and stays for slots
inside the window. It exits with 0 even when tasks fail.`,
		Example:           "  taskctl tick\n  taskctl tick --window 0",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var window task.Duration
	durationFlag(cmd, &window, "window", "how long to stay for slots (default: until the next whole minute)")
	noWait := cmd.Flags().Bool("no-wait", false, "return at once; not for nodes that scale to zero")
	cmd.RunE = a.online(func(ctx context.Context, n *node, _ []string) error {
		progress := a.err.Progress("Ticking")
		reply, err := n.TickWithResponse(unhurried(ctx), &api.TickParams{
			Window: when(cmd.Flags().Changed("window"), window.String()),
			Wait:   new(!*noWait),
		})
		progress.Stop()
		if err != nil {
			return err
		}
		if *noWait {
			return a.done(struct{}{}, "The tick has begun.")
		}
		r := reply.JSON200
		return a.done(r, "%d claimed, %d succeeded, %d failed, %d swept.", r.Claimed, r.Succeeded, r.Failed, r.Swept)
	})
	return cmd
}

func (a *app) sweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Record the runs of dead nodes as lost",
		Long: `Record the runs of dead nodes as lost, and free their tasks. Every tick does this
too, once a run's grace has ended. With --older-than, it also lists runs of that
age that are live, or silent and still within their grace.

--force cancels the live ones, and records the silent ones as lost at once. A
silent run may still be going on a node that is cut off, and its task could then
overlap it, so be sure that the node is dead. It needs an operator's token.`,
		Example:           "  taskctl sweep\n  taskctl sweep --older-than 10m\n  taskctl sweep --older-than 6h --force",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var olderThan task.Duration
	durationFlag(cmd, &olderThan, "older-than", "only runs that started longer ago")
	force := cmd.Flags().Bool("force", false, "cancel the live runs of that age, and end the grace of the silent ones")
	cmd.RunE = a.online(func(ctx context.Context, n *node, _ []string) error {
		age := when(cmd.Flags().Changed("older-than"), olderThan.String())
		if *force && age == "" {
			return usageErrorf("--force needs --older-than, to say which runs it cancels")
		}
		reply, err := n.SweepWithResponse(ctx, &api.SweepParams{OlderThan: age, Force: *force})
		if err != nil {
			return err
		}
		swept := reply.JSON200
		if swept.Warning != "" {
			defer a.warnf("%s", swept.Warning)
		}
		if a.json {
			return a.printJSON(swept)
		}
		table := a.out.Table("TASK", "RUN", "STATE", "STARTED", "NODE", "NOTE")
		add := func(state term.Text, runs []task.Run) {
			for _, run := range runs {
				shown := state
				if run.Silent {
					shown = term.Yellow.Text("silent")
				}
				table.Row(term.Bold.Text(run.Task), digits(run.Number), shown,
					term.Plain(a.out.When(run.StartedAt)), term.Plain(run.Node), term.Plain(a.silenceText(&run)))
			}
		}
		add(term.Red.Text("lost"), swept.Lost)
		add(term.Yellow.Text("canceled"), swept.Canceled)
		add(term.Cyan.Text("live"), swept.Live)
		table.Print()
		someAre := func(silent bool) bool {
			return slices.ContainsFunc(swept.Live, func(run task.Run) bool { return run.Silent == silent })
		}
		a.err.Printf("%s\n", join(" ", "Swept "+english.Count(swept.Swept, "run")+".",
			when(someAre(false), "Live runs were left alone; --force cancels them."),
			when(someAre(true), "Silent runs keep their grace; --force ends it, though they may still be going."),
			when(swept.Truncated, "The list is cut short.")))
		return nil
	})
	return cmd
}
