package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/cmd/taskctl/internal/term"
	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
)

const slotsShown = 3

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show NAME",
		Aliases:           []string{"get", "view"},
		Short:             "Show a task, and why it is or is not running",
		Example:           "  taskctl show backup\n  taskctl show backup --json | jq -r .why",
		Args:              arguments("NAME"),
		ValidArgsFunction: completeTask,
		RunE: a.online(func(ctx context.Context, n *node, args []string) error {
			t, err := n.task(ctx, args[0])
			if err != nil {
				return err
			}
			defer a.checkTicks(ctx, n)
			if a.json {
				return a.printJSON(t)
			}
			a.out.Fields(append(a.stateFields(t), definitionFields(t)...)...)
			return nil
		}),
	}
}

func field(label, value string) term.Field { return term.Field{Label: label, Value: term.Plain(value)} }

func (a *app) stateFields(t *api.Task) []term.Field {
	var backfill string
	if b := t.Backfill; b != nil {
		backfill = fmt.Sprintf("%d of %s left, from %s to %s", b.Remaining, count(b.Count, "slot"), term.Stamp(b.From), term.Stamp(b.To))
	}
	lastRun := fmt.Sprintf("%s in %s, %s", t.LastOutcome, term.Length(t.Exectime), a.out.When(t.LastRunAt))
	status := statusText(t)
	status.Plain = join(", ", status.Plain, a.taskNote(t))
	return []term.Field{
		{Label: "name", Value: term.Bold.Text(t.Name)},
		field("description", t.Description),
		{Label: "status", Value: status},
		field("why", t.Why),
		field("problem", when(!strings.Contains(t.Why, t.Problem), t.Problem)),
		field("paused", a.pauseText(t.Pause)),
		field("backfill", backfill),
		field("parts", a.partsText(t)),
		field("schedule", t.Schedule),
		field("in words", scheduleInWords(&t.Spec)),
		field("next slots", a.comingSlots(t)),
		{Label: "last run", Value: outcomeColor(t.LastOutcome).Text(when(t.LastOutcome != "", lastRun))},
		field("totals", join(", ", count(t.Totals.Runs, "run"), count(t.Totals.Failures, "failure"),
			when(t.ConsecutiveFailures > 1, fmt.Sprintf("the last %d in a row", t.ConsecutiveFailures)),
			when(t.Totals.Skipped > 0, count(t.Totals.Skipped, "skipped slot")),
			when(t.Totals.Missed > 0, count(t.Totals.Missed, "missed slot")))),
	}
}

// comingSlots lists the next slots that will run, as things stand.
func (a *app) comingSlots(t *api.Task) string {
	zone, err := schedule.Zone(t.Timezone)
	if err != nil {
		return "" // the task's problem says so
	}
	slots, err := schedule.Parse(t.Schedule, t.Timezone)
	if err != nil {
		return "" // it has none, or likewise
	}
	if !t.IsEnabled() || t.Pause != nil && t.Pause.Until.IsZero() {
		return ""
	}
	after := time.Now()
	if t.Pause != nil {
		after = t.Pause.Until
	}
	if t.StartsAt != nil && t.StartsAt.After(after) {
		after = t.StartsAt.Add(-time.Nanosecond)
	}
	var lines []string
	for _, slot := range nextSlots(slots, after, slotsShown, zone) {
		if t.EndsAt == nil || slot.Before(*t.EndsAt) {
			lines = append(lines, a.slotText(slot))
		}
	}
	if a.out.IsTerminal() {
		return strings.Join(lines, "\n")
	}
	return strings.Join(lines, " ")
}

// definitionFields are labelled as in a task file.
func definitionFields(t *api.Task) []term.Field {
	http := cmp.Or(t.HTTP, new(task.HTTP))
	stamp := func(at *time.Time) string {
		if at == nil {
			return ""
		}
		return at.Format(time.RFC3339)
	}
	var grace string
	if t.OutageGrace != nil {
		grace = t.OutageGrace.String()
	}
	list := func(words []string) string { return strings.Join(words, ", ") }
	return []term.Field{
		field("command", t.Command),
		field("dir", t.Dir),
		field("env", strings.Join(pairs(t.Env, "="), "\n")),
		field("shell", t.Shell),
		field("stdin", t.Stdin),
		field("user", t.User),
		field("http", when(t.HTTP != nil, cmp.Or(http.Method, "GET")+" "+http.URL)),
		field("headers", strings.Join(pairs(http.Headers, ": "), "\n")),
		field("body", http.Body),
		field("google_audience", http.GoogleAudience),
		field("timeout", durationIfSet(t.Timeout)),
		field("retries", when(t.Retries > 0, strconv.Itoa(t.Retries))),
		field("retry_delay", durationIfSet(t.RetryDelay)),
		field("retry_on", list(texts(t.RetryOn))),
		field("outage_grace", grace),
		field("missed", string(t.Missed)),
		field("max_lateness", durationIfSet(t.MaxLateness)),
		field("overlap", string(t.Overlap)),
		field("jitter", durationIfSet(t.Jitter)),
		field("starts_at", stamp(t.StartsAt)),
		field("ends_at", stamp(t.EndsAt)),
		field("after", list(t.After)),
		field("after_failure", list(t.AfterFailure)),
		field("followed by", list(t.Children)),
		field("runs_on", list(pairs(t.RunsOn, "="))),
		field("group", t.Group),
		field("tags", list(t.Tags)),
		field("notify", list(t.Notify)),
		field("notify_on", list(texts(t.NotifyOn))),
	}
}
