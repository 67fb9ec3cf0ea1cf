package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/manifest"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestEveryFieldHasAFlagAndIsShown(t *testing.T) {
	for _, f := range task.Fields() {
		if f.Path == "name" {
			continue
		}
		var added api.Task
		cmd := new(cobra.Command)
		flags := newSpecFlags(cmd)
		if err := cmd.ParseFlags([]string{"--" + f.Flag + "=" + f.Example}); err != nil {
			t.Fatal(err)
		}
		err := flags.applyTo(&added.Spec)
		if got := manifest.FieldTexts(f, &added.Spec); err != nil || !slices.Equal(got, []string{f.Example}) {
			t.Errorf("--%s %q set %q, %v", f.Flag, f.Example, got, err)
		}
		var shown string
		for _, row := range definitionFields(&added) {
			shown += row.Value.Plain
		}
		isInState := f.Path == "description" || f.Path == "schedule"
		if !isInState && !strings.Contains(shown, f.Example) {
			t.Errorf("show lacks %s", f.Path)
		}
	}
}
