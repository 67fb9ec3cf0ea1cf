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
	"github.com/tickrun/tickrun/pkg/timetext"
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
	set := func(text string) error { return d.UnmarshalText([]byte(text)) }
	cmd.Flags().Var(&parsedFlag{kind: "duration", set: set}, name, usage)
}

// spanFlag is a duration that means "for ever" when left out. The node could not
// tell zero from that, and less than a second would be over before its answer.
func spanFlag(cmd *cobra.Command, d *task.Duration, name, usage string) {
	cmd.Flags().Var(&parsedFlag{kind: "duration", set: func(text string) (err error) {
		*d, err = task.ParseDuration(text)
		if err == nil && d.Std() < time.Second {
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
		*value = text
		if text == "" {
			return errors.New("it is empty")
		}
		return nil
	}}
}

func choiceFlag[S ~string](cmd *cobra.Command, value *S, name, usage string, choices ...S) {
	cmd.Flags().Var(&parsedFlag{kind: "string", set: func(text string) error {
		*value = S(task.NormalKeyword(text))
		if !slices.Contains(choices, *value) {
			return fmt.Errorf("use %s", task.Either(texts(choices)))
		}
		return nil
	}}, name, usage+": "+task.Either(texts(choices)))
	// Registering fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(texts(choices), cobra.ShellCompDirectiveNoFileComp))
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

func (i *instant) Type() string   { return "time" }
func (i *instant) String() string { return i.text }

func (i *instant) Set(text string) error {
	i.text = text
	if i.in(time.UTC, time.Now()) == nil {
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
	if t, err := timetext.Time(i.text, zone); err == nil {
		return &t
	}
	ago, err := task.ParseDuration(i.text)
	if i.past && err == nil {
		return new(now.Add(-ago.Std()))
	}
	return nil
}
