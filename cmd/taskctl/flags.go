package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/task"
)

// parsedFlag is a flag whose text set checks and stores.
type parsedFlag struct {
	kind string // what help calls the value
	set  func(text string) error
	text string
}

func (f *parsedFlag) Type() string   { return f.kind }
func (f *parsedFlag) String() string { return f.text }
func (f *parsedFlag) Set(text string) error {
	f.text = text
	return f.set(text)
}

func durationFlag(cmd *cobra.Command, d *task.Duration, name, usage string) {
	cmd.Flags().Var(&parsedFlag{kind: "duration", set: func(text string) error { return d.UnmarshalText([]byte(text)) }}, name, usage)
}

// spanFlag is a duration that means "for ever" when left out. The node could not
// tell zero from that, and less than a second would be over before its answer.
func spanFlag(cmd *cobra.Command, d *task.Duration, name, usage string) {
	cmd.Flags().Var(&parsedFlag{kind: "duration", set: func(text string) (err error) {
		if *d, err = task.ParseDuration(text); err == nil && d.Std() < time.Second {
			return errors.New("write 1s or more, or leave the flag out")
		}
		return err
	}}, name, usage)
}

// oneText is a flag that refuses a second value and an empty one: neither a
// dropped file nor a script's unset variable may widen what a command does.
func oneText(value *string) *parsedFlag {
	return &parsedFlag{kind: "string", set: func(text string) error {
		if *value != "" {
			return errors.New("give the flag once")
		}
		if *value = text; text == "" {
			return errors.New("it is empty")
		}
		return nil
	}}
}

func choiceFlag[S ~string](cmd *cobra.Command, value *S, name, usage string, choices ...S) {
	cmd.Flags().Var(&parsedFlag{kind: "string", set: func(text string) error {
		if *value = S(strings.ToLower(text)); !slices.Contains(choices, *value) {
			return fmt.Errorf("use %s", either(texts(choices)))
		}
		return nil
	}}, name, usage+": "+either(texts(choices)))
	// Registering fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(texts(choices), cobra.ShellCompDirectiveNoFileComp))
}

// pairFlag collects a map from a flag that may be repeated.
func pairFlag(cmd *cobra.Command, values *map[string]string, name, sign, usage string) {
	kind := "name" + sign + "value"
	cmd.Flags().Var(&parsedFlag{kind: kind, set: func(text string) error {
		key, value, found := strings.Cut(text, sign)
		if !found {
			return fmt.Errorf("write %s", kind)
		}
		if sign == ":" {
			value = strings.TrimSpace(value)
		}
		if *values == nil {
			*values = map[string]string{}
		}
		(*values)[key] = value
		return nil
	}}, name, usage)
}

func limitFlag(cmd *cobra.Command, byDefault uint32) *uint32 {
	limit := byDefault
	cmd.Flags().VarP(&parsedFlag{kind: "number", text: fmt.Sprint(byDefault), set: func(text string) error {
		n, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return errors.New("write a whole number, or 0 for all")
		}
		limit = uint32(n)
		return nil
	}}, "limit", "n", "the most to print; 0 is all")
	return &limit
}

func yesFlag(cmd *cobra.Command) *bool { return cmd.Flags().BoolP("yes", "y", false, "do not ask") }

func requireFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.MarkFlagRequired(name) // fails only for a flag that does not exist
	}
}

// instant is a time as it was typed. What it means can depend on a task's
// zone, which is not known while flags are read.
type instant struct {
	text string
	past bool // a duration is allowed, and means that long ago
}

var instantLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

func (i *instant) Type() string   { return "time" }
func (i *instant) String() string { return i.text }

func (i *instant) Set(text string) error {
	if i.text = text; i.in(time.UTC, time.Now()) == nil {
		return errors.New("write a time such as 2027-03-01T09:00:00Z, '2027-03-01 09:00', 2027-03-01 or now" +
			when(i.past, ", or how long ago, such as 2h"))
	}
	return nil
}

// in returns the instant, read in zone if it has no offset, or nil if none was given.
func (i *instant) in(zone *time.Location, now time.Time) *time.Time {
	now = now.Truncate(time.Second).UTC()
	if strings.EqualFold(i.text, "now") {
		return &now
	}
	for _, layout := range instantLayouts {
		if t, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(i.text), " ", "T", 1), zone); err == nil {
			return &t
		}
	}
	if ago, err := task.ParseDuration(i.text); i.past && i.text != "" && err == nil {
		return new(now.Add(-ago.Std()))
	}
	return nil
}
