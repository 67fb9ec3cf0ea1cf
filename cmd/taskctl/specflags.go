package main

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/manifest"
	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
)

// specFlags are the flags of add and edit: one for each field of a task but
// its name. They hold what was typed for each field.
type specFlags map[*task.Field][]string

var namesOfSection = map[string]nameLister{task.SectionTasks: taskNames, task.SectionChannels: channelNames}

func newSpecFlags(cmd *cobra.Command) specFlags {
	typed := specFlags{}
	cmd.Flags().SortFlags = false
	for _, f := range task.Fields() {
		if f.Path != "name" {
			typed.declare(cmd, f)
		}
	}
	// Checked here and not flag by flag, where the library would repeat a credential in its error.
	cmd.PreRunE = func(*cobra.Command, []string) error { return typed.applyTo(new(task.Spec)) }
	return typed
}

func (typed specFlags) declare(cmd *cobra.Command, f *task.Field) {
	value := &parsedFlag{kind: valueName(f), set: func(text string) error {
		entries, err := flagEntries(f, text)
		typed[f] = append(typed[f], entries...)
		return err
	}}
	flag := cmd.Flags().VarPF(value, f.Flag, "", flagUsage(f))
	if f.Type == task.TypeBool {
		flag.NoOptDefVal = "true"
	}
	// Registering fails only for a flag that does not exist.
	if list := namesOfSection[f.Refers]; list != nil {
		_ = cmd.RegisterFlagCompletionFunc(f.Flag, completeFrom(list))
	} else if f.Choices != nil {
		_ = cmd.RegisterFlagCompletionFunc(f.Flag, cobra.FixedCompletions(f.Keywords(), cobra.ShellCompDirectiveNoFileComp))
	}
}

// flagEntries returns the entries that one use of a flag gives.
func flagEntries(f *task.Field, text string) ([]string, error) {
	switch {
	case f.Shape == task.ShapeList && f.Commas:
		return task.SplitEntries(text, ","), nil
	case f.Choices != nil && !slices.Contains(f.Keywords(), task.NormalKeyword(text)):
		return nil, fmt.Errorf("use %s", task.Either(f.Keywords()))
	case f.Type == task.TypeTime:
		return []string{text}, new(instant).Set(text)
	case f.Type == task.TypeBool:
		if truth, err := strconv.ParseBool(text); err == nil { // 1 and 0, as for any other flag
			text = strconv.FormatBool(truth)
		}
	}
	return []string{text}, nil
}

// valueName is what help calls the flag's value.
func valueName(f *task.Field) string {
	switch {
	case f.Shape == task.ShapeMap:
		return "name" + strings.TrimSpace(f.Separator) + "value"
	case f.Style == task.StyleName:
		return "name"
	}
	return map[task.Type]string{
		task.TypeText: "string", task.TypeNumber: "int", task.TypeBool: "bool", task.TypeDuration: "duration",
		task.TypeTime: "time", task.TypeCustom: "value", task.TypeObject: "yaml",
	}[f.Type]
}

func flagUsage(f *task.Field) string {
	help := cmp.Or(f.Help, f.Label)
	usage := strings.ToLower(help[:1]) + strings.TrimSuffix(help[1:], ".")
	switch {
	case f.Choices != nil:
		usage += ": " + task.Either(f.Keywords())
	case f.Type == task.TypeCustom || f.Type == task.TypeObject:
		usage += ", such as " + f.Example
	case f.OnByDefault():
		return usage + " (--" + f.Flag + "=false)"
	}
	notes := join("; ",
		when(f.Shape != task.ShapeOne, "repeatable"+when(f.Shape == task.ShapeList && f.Commas, ", or with commas")),
		when(f.Default != "", "default "+f.Default))
	return usage + when(notes != "", " ("+notes+")")
}

// applyTo sets the fields whose flags were given, and no others.
func (typed specFlags) applyTo(s *task.Spec) error {
	// In the fields' order, so that the zone is set before the times that are read in it.
	for _, f := range task.Fields() {
		texts, given := typed[f]
		if !given {
			continue
		}
		if err := setFromFlag(f, s, texts); err != nil {
			return fmt.Errorf("--%s: %w", f.Flag, err)
		}
	}
	return nil
}

func setFromFlag(f *task.Field, s *task.Spec, texts []string) error {
	if f.Type == task.TypeTime {
		zone, err := schedule.Zone(s.Timezone)
		if err != nil {
			zone = time.UTC // the node refuses the zone
		}
		last := instant{text: texts[len(texts)-1]}
		texts = []string{last.in(zone, time.Now()).Format(time.RFC3339Nano)}
	}
	before := *s
	if err := manifest.SetField(f, s, texts); err != nil {
		return err
	}
	switch {
	case f.Shape == task.ShapeMap: // setting one key keeps the others
		merged := map[string]string{}
		maps.Copy(merged, f.Value(&before).Interface().(map[string]string))
		maps.Copy(merged, f.Value(s).Interface().(map[string]string))
		f.Set(s, reflect.ValueOf(merged))
	case f.OnByDefault() && !f.IsSet(&before) && f.Value(s).Elem().Bool(): // it was on already
		*s = before
	}
	return nil
}

// kindFlags lists, for each kind, the flag that a task of that kind needs.
func kindFlags() (names []string) {
	for _, kind := range task.Kinds() {
		names = append(names, kind.MainField().Flag)
	}
	return names
}
