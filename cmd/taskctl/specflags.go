package main

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
)

// specFlags are the flags of add and edit: one for each field of a task.
type specFlags struct {
	cmd              *cobra.Command
	setters          map[string]func(*task.Spec)
	startsAt, endsAt instant
}

func newSpecFlags(cmd *cobra.Command) *specFlags {
	f := &specFlags{cmd: cmd, setters: map[string]func(*task.Spec){}}
	flags := cmd.Flags()
	flags.SortFlags = false
	type spec = task.Spec

	f.text("schedule", "cron fields, a macro such as @daily, '@every 90s' or '@at TIME'", func(s *spec) *string { return &s.Schedule })
	f.text("timezone", "the schedule's zone, such as Europe/Berlin (default UTC)", func(s *spec) *string { return &s.Timezone })

	f.text("command", "the shell command to run", func(s *spec) *string { return &s.Command })
	f.text("dir", "the folder that the command starts in", func(s *spec) *string { return &s.Dir })
	f.pairs("env", "=", "an environment variable (repeatable)", func(s *spec) *map[string]string { return &s.Env })
	f.text("shell", "the shell (default /bin/sh)", func(s *spec) *string { return &s.Shell })
	f.text("stdin", "text for the command's standard input", func(s *spec) *string { return &s.Stdin })
	f.text("user", "the user to run as", func(s *spec) *string { return &s.User })

	f.text("url", "the URL to request, in place of a command", func(s *spec) *string { return &request(s).URL })
	f.text("method", "the request's method (default GET)", func(s *spec) *string { return &request(s).Method })
	f.pairs("header", ":", "a request header (repeatable)", func(s *spec) *map[string]string { return &request(s).Headers })
	f.text("body", "the request's body", func(s *spec) *string { return &request(s).Body })
	f.text("google-audience", "send a Google ID token for this audience", func(s *spec) *string { return &request(s).GoogleAudience })

	f.text("description", "what the task is for", func(s *spec) *string { return &s.Description })
	tags := flags.StringSlice("tag", nil, "tags, with commas between or repeated")
	f.setters["tag"] = func(s *spec) { s.Tags = *tags }
	enabled := flags.Bool("enabled", true, "--enabled=false keeps it off its schedule")
	f.setters["enabled"] = func(s *spec) {
		if *enabled != s.IsEnabled() {
			s.Enabled = enabled
		}
	}

	f.duration("timeout", "end a run after this long (default 1h)", func(s *spec) *task.Duration { return &s.Timeout })
	retries := flags.Int("retries", 0, "further attempts after a failure")
	f.setters["retries"] = func(s *spec) { s.Retries = *retries }
	f.duration("retry-delay", "the first backoff (default 10s)", func(s *spec) *task.Duration { return &s.RetryDelay })
	keywords(f, "retry-on", "outcomes to retry: failed (the default), timed_out, lost, interrupted", func(s *spec) *[]task.Outcome { return &s.RetryOn })
	var grace task.Duration
	durationFlag(cmd, &grace, "outage-grace",
		"how long a run may outlive its node's lease, or 0 (default: until next due)")
	f.setters["outage-grace"] = func(s *spec) { s.OutageGrace = &grace }

	var policies spec
	choiceFlag(cmd, &policies.Missed, "missed", "slots that no tick started on time", task.MissedOnce, task.MissedSkip, task.MissedAll)
	f.setters["missed"] = func(s *spec) { s.Missed = policies.Missed }
	f.duration("max-lateness", "count a later slot as missed", func(s *spec) *task.Duration { return &s.MaxLateness })
	choiceFlag(cmd, &policies.Overlap, "overlap", "a slot during a run", task.OverlapSkip, task.OverlapQueue, task.OverlapReplace)
	f.setters["overlap"] = func(s *spec) { s.Overlap = policies.Overlap }
	f.duration("jitter", "start up to this much after each slot", func(s *spec) *task.Duration { return &s.Jitter })
	flags.Var(&f.startsAt, "starts-at", "run no slot before this")
	flags.Var(&f.endsAt, "ends-at", "run no slot at or after this")

	f.names("after", "run when these tasks have all succeeded (repeatable)", taskNames, func(s *spec) *[]string { return &s.After })
	f.names("after-failure", "run when one of these tasks has failed (repeatable)", taskNames, func(s *spec) *[]string { return &s.AfterFailure })
	f.pairs("runs-on", "=", "a label that the node must have (repeatable)", func(s *spec) *map[string]string { return &s.RunsOn })
	f.text("group", "share this group's limit on runs at once", func(s *spec) *string { return &s.Group })
	f.names("notify", "a channel to tell (repeatable; default all)", channelNames, func(s *spec) *[]string { return &s.Notify })
	keywords(f, "notify-on", "events to tell: failure, recovery, overdue, repeat_failure, success, never", func(s *spec) *[]task.EventKind { return &s.NotifyOn })
	return f
}

func request(s *task.Spec) *task.HTTP {
	if s.HTTP == nil {
		s.HTTP = new(task.HTTP)
	}
	return s.HTTP
}

func (f *specFlags) text(name, usage string, field func(*task.Spec) *string) {
	value := f.cmd.Flags().String(name, "", usage)
	f.setters[name] = func(s *task.Spec) { *field(s) = *value }
}

func (f *specFlags) duration(name, usage string, field func(*task.Spec) *task.Duration) {
	var value task.Duration
	durationFlag(f.cmd, &value, name, usage)
	f.setters[name] = func(s *task.Spec) { *field(s) = value }
}

// names does not split at commas, which a name may hold.
func (f *specFlags) names(name, usage string, known nameLister, field func(*task.Spec) *[]string) {
	var values []string
	f.cmd.Flags().Var(&parsedFlag{kind: "name", set: func(text string) error {
		values = append(values, text)
		return nil
	}}, name, usage)
	_ = f.cmd.RegisterFlagCompletionFunc(name, completeFrom(known)) // fails only for a flag that does not exist
	f.setters[name] = func(s *task.Spec) { *field(s) = values }
}

// pairs adds to the field, so that setting one key keeps the others.
func (f *specFlags) pairs(name, sign, usage string, field func(*task.Spec) *map[string]string) {
	var values map[string]string
	pairFlag(f.cmd, &values, name, sign, usage)
	f.setters[name] = func(s *task.Spec) {
		merged := map[string]string{}
		maps.Copy(merged, *field(s))
		maps.Copy(merged, values)
		*field(s) = merged
	}
}

func keywords[S ~string](f *specFlags, name, usage string, field func(*task.Spec) *[]S) {
	words := f.cmd.Flags().StringSlice(name, nil, usage)
	f.setters[name] = func(s *task.Spec) {
		*field(s) = nil
		for _, word := range *words {
			*field(s) = append(*field(s), S(strings.ToLower(strings.TrimSpace(word))))
		}
	}
}

// given reports whether the command line sets any field.
func (f *specFlags) given() bool {
	return f.startsAt.text != "" || f.endsAt.text != "" || slices.ContainsFunc(slices.Collect(maps.Keys(f.setters)), f.cmd.Flags().Changed)
}

// applyTo sets the fields whose flags were given, and no others.
func (f *specFlags) applyTo(s *task.Spec) error {
	for name, set := range f.setters {
		if f.cmd.Flags().Changed(name) {
			set(s)
		}
	}
	for flag, field := range map[*instant]**time.Time{&f.startsAt: &s.StartsAt, &f.endsAt: &s.EndsAt} {
		if flag.text == "" {
			continue
		}
		zone, err := schedule.Zone(s.Timezone)
		if err != nil {
			return err
		}
		*field = flag.in(zone, time.Now())
	}
	return nil
}
