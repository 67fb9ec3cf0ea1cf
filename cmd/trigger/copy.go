package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/store"
)

func copyCommand() *cobra.Command {
	var from, to string
	cmd := &cobra.Command{
		Use:   "copy --from DATABASE --to DATABASE",
		Short: "Copy everything to an empty database of any kind",
		Long: `Copy tasks, state, history, totals, tokens and the audit log to an empty
database of any kind, in one transaction. Stop every node first, and afterwards
start them on the new database only. The source is not changed, even if an
earlier version wrote it.`,
		Example: "  trigger copy --from tickrun.db --to postgres://tickrun@db/tickrun",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if from == "" || to == "" {
				return errors.New("copy needs both --from and --to")
			}
			return failed(copyDatabase(cmd.Context(), from, to, cmd.ErrOrStderr()))
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the `database` in use until now")
	cmd.Flags().StringVar(&to, "to", "", "the `database` to use from now on")
	return cmd
}

func copyDatabase(ctx context.Context, from, to string, progress io.Writer) error {
	if store.IsSQLite(from) {
		// Opening it would create it.
		if _, err := os.Stat(from); err != nil {
			return fmt.Errorf("--from: %w", err)
		}
	}
	var last string
	report := func(activity string, detail error) {
		if detail != nil {
			activity += "; " + detail.Error()
		}
		if activity != last {
			fmt.Fprintln(progress, activity)
		}
		last = activity
	}
	copied := func(table string, rows int) { fmt.Fprintf(progress, "%s: %d rows\n", table, rows) }
	err := store.Copy(ctx, store.Options{URL: from}, store.Options{URL: to, Report: report}, copied)
	if err == nil {
		fmt.Fprintf(progress, "Copied. Start the nodes on %s, and none on the old database.\n", store.Describe(to))
	}
	return err
}
