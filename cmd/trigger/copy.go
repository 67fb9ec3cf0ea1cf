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
start them on the new database only.`,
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
	source, err := store.Open(ctx, store.Options{URL: from})
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	defer source.Close()
	target, err := store.Open(ctx, store.Options{URL: to})
	if err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	defer target.Close()
	err = store.Copy(ctx, source, target, func(table string, rows int) { fmt.Fprintf(progress, "%s: %d rows\n", table, rows) })
	if err == nil {
		fmt.Fprintf(progress, "Copied. Start the nodes on %s, and none on the old database.\n", describeDatabase(to))
	}
	return err
}
