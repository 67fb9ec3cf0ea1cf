// Command trigger is a Tickrun node: it answers ticks, runs what is due and
// serves the API, the console and the metrics.
package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun"
	"github.com/tickrun/tickrun/pkg/version"
)

// failure is an error of a command that was used rightly. Any other is misuse.
type failure struct{ error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

func main() {
	tickrun.RunHelperIfAsked()

	var s settings
	root := &cobra.Command{
		Use:   "trigger",
		Short: "Run a Tickrun node",
		Long: `Run a Tickrun node. Any ticker sends POST /tick to any node, and the node claims
what is due, runs it and records it.

Each flag can also be set as TICKRUN_<NAME>, such as TICKRUN_SELF_TICK=true.
Tokens come from TICKRUN_TOKEN, TICKRUN_TICK_TOKEN and TICKRUN_READ_TOKEN. These
and TICKRUN_DATABASE can each name a file instead, as …_FILE.`,
		Example: `  trigger --self-tick --tasks tasks.yaml
  TICKRUN_TOKEN_FILE=/run/secrets/token trigger --listen :8080 --database postgres://tickrun@db/tickrun`,
		Version:           version.String(),
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.complete(cmd); err != nil {
				return err
			}
			return failed(serve(cmd.Context(), &s))
		},
	}
	s.declare(root)
	root.AddCommand(copyCommand())

	cmd, err := root.ExecuteC()
	if err == nil {
		return
	}
	lastWords("trigger: %v\n", err)
	if _, ok := errors.AsType[failure](err); ok {
		os.Exit(1)
	}
	lastWords("See %s --help.\n", cmd.CommandPath())
	os.Exit(2)
}
