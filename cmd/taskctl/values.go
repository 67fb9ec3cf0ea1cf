package main

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/cmd/taskctl/internal/term"
	"github.com/tickrun/tickrun/pkg/task"
)

// paramFlag adds --param, and returns the map that it fills.
func paramFlag(cmd *cobra.Command) map[string]string {
	values := map[string]string{}
	cmd.Flags().Func("param", "a parameter's value, as `NAME=VALUE`; repeat it for several", func(text string) error {
		name, value, found := strings.Cut(text, "=")
		_, repeated := values[name]
		switch {
		case !found || name == "":
			return errors.New("write NAME=VALUE")
		case repeated:
			return fmt.Errorf("%s is given twice; keep one", name)
		case !utf8.ValidString(text):
			return task.ErrNotUTF8
		}
		values[name] = value
		return nil
	})
	return values
}

func valuesText(values map[string]string) string { return strings.Join(task.PairsOf(values), " ") }

func parentsText(run *task.Run) string {
	names := make([]string, len(run.Parents))
	for i, parent := range run.Parents {
		names[i] = parent.String() + when(parent.Outcome.IsFailure(), " ("+string(parent.Outcome)+")")
	}
	return strings.Join(names, ", ")
}

// valueNotes says what a run was given, stood on and gave.
func valueNotes(run *task.Run) []string {
	return []string{
		when(len(run.Params) > 0, "params "+valuesText(run.Params)),
		when(len(run.Parents) > 0, "after "+parentsText(run)),
		when(len(run.Outputs) > 0, "outputs "+valuesText(run.Outputs)),
	}
}

// printValues writes the notes to standard error, apart from the run's own output.
func (a *app) printValues(run *task.Run) {
	for _, note := range valueNotes(run) {
		if note != "" && !a.json {
			a.err.Printf("%s\n", term.Dim.Text(note))
		}
	}
}
