package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/manifest"
	"github.com/tickrun/tickrun/pkg/task"
)

func (a *app) editCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "edit NAME",
		Short: "Change a task, with flags or in your editor",
		Long: `Change the fields that the flags name or, without flags, open the task in $VISUAL
or $EDITOR. Every other field is kept. A list is replaced; --env, --header and
--runs-on add to what is there. If someone else changes the task first, nothing
is written.`,
		Example: `  taskctl edit backup
  taskctl edit backup --schedule '0 3 * * *' --env PGHOST=db2
  taskctl edit backup --unset timeout --unset env.PGHOST`,
		Args:              arguments("NAME"),
		ValidArgsFunction: completeTask,
	}
	unset := cmd.Flags().StringSlice("unset", nil, "remove `fields`, such as timeout, http or env.NAME")
	fields := newSpecFlags(cmd)
	cmd.RunE = a.online(func(ctx context.Context, n *node, args []string) error {
		reply, err := n.GetTaskWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		stored := storedTask{reply.JSON200, reply.Body}
		if len(fields) == 0 && len(*unset) == 0 {
			return a.editByHand(ctx, n, stored)
		}
		spec, err := without(&stored.Spec, *unset)
		if err != nil {
			return err
		}
		if err := fields.applyTo(spec); err != nil {
			return err
		}
		return a.replace(ctx, n, stored, spec)
	})
	return cmd
}

// without returns a deep copy of spec that lacks the fields at these paths.
func without(spec *task.Spec, paths []string) (*task.Spec, error) {
	var fields map[string]any
	if err := recast(spec, &fields); err != nil {
		return nil, err
	}
	for _, path := range paths {
		if err := removeField(fields, path); err != nil {
			return nil, fmt.Errorf("cannot unset %s: %w", path, err)
		}
	}
	rest := new(task.Spec)
	return rest, recast(fields, rest)
}

func removeField(fields map[string]any, path string) error {
	// The flags' spelling works too: retry-delay for retry_delay.
	for _, key := range []string{path, strings.ReplaceAll(path, "-", "_")} {
		if _, set := fields[key]; set {
			delete(fields, key)
			return nil
		}
	}
	outer, inner, _ := strings.Cut(path, ".")
	if nested, ok := fields[strings.ReplaceAll(outer, "-", "_")].(map[string]any); ok {
		return removeField(nested, inner)
	}
	set := slices.Sorted(maps.Keys(fields))
	return fmt.Errorf("it is not among those set, which are: %s", strings.Join(set, ", "))
}

var errOvertaken = errors.New("someone else changed the task first, so your change was not written")

// replace writes spec over the version of the task that was read, and no other.
func (a *app) replace(ctx context.Context, n *node, stored storedTask, spec *task.Spec) error {
	body, err := stored.withSpec(spec)
	if err != nil {
		return err
	}
	params := &api.PutTaskParams{IfMatch: stored.ETag()}
	reply, err := n.PutTaskWithBodyWithResponse(ctx, stored.Name, params, "application/json", bytes.NewReader(body))
	if refusedWith(err, http.StatusPreconditionFailed) {
		theirs, err := n.task(ctx, stored.Name)
		if err != nil {
			return fmt.Errorf("%w: %w", errOvertaken, err)
		}
		a.err.Printf("Meanwhile, %s was changed like this:\n", stored.Name)
		if err := printDiff(a.err, &stored.Spec, &theirs.Spec, manifest.MarshalTask); err != nil {
			return err
		}
		return errOvertaken
	}
	if err != nil {
		return listFaults(err, byField)
	}
	if reply.JSON200.Version == stored.Version {
		return a.done(reply.JSON200, "%s is unchanged.", stored.Name)
	}
	return a.saved(ctx, n, "Changed", reply.JSON200)
}
