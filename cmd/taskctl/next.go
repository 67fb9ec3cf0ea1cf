package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/cmd/taskctl/internal/term"
	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
)

func (a *app) nextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "next EXPR",
		Short: "Read a schedule back in words, with its next slots",
		Long:  "Read a schedule back in words, with its next slots. It needs no node.\nA pipe gets one RFC 3339 time a line.",
		Example: `  taskctl next '30 2 * * MON-FRI' --timezone Europe/Berlin
  taskctl next '@every 90s' --after 2027-03-01T09:00:00Z --count 3`,
		Args:              arguments("EXPR"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	timezone := cmd.Flags().String("timezone", "UTC", "the schedule's zone")
	after := &instant{text: "now"}
	cmd.Flags().Var(after, "after", "the slots strictly after this")
	wanted := cmd.Flags().IntP("count", "n", 5, "how many slots")
	cmd.RunE = a.offline(func(_ context.Context, args []string) error {
		if *wanted < 1 || *wanted > task.MaxBackfill {
			return usageErrorf("--count is %d; give a number from 1 to %d", *wanted, task.MaxBackfill)
		}
		zone, err := schedule.Zone(*timezone)
		if err != nil {
			return err
		}
		parsed, err := schedule.Parse(args[0], *timezone)
		if err != nil {
			return err
		}
		slots := nextSlots(parsed, *after.in(zone, time.Now()), *wanted, zone)
		if len(slots) == 0 {
			a.warnf("the schedule has no slot left")
		}
		if a.json {
			return a.printJSON(slots)
		}
		if a.out.IsTerminal() {
			a.out.Printf("%s\n", term.Bold.Text(scheduleInWords(&task.Spec{Schedule: args[0], Timezone: *timezone})))
		}
		for _, slot := range slots {
			a.out.Printf("%s\n", a.slotText(slot))
		}
		return nil
	})
	return cmd
}

func nextSlots(s *schedule.Schedule, after time.Time, limit int, zone *time.Location) []time.Time {
	slots := []time.Time{}
	for slot, more := s.Next(after); more && len(slots) < limit; slot, more = s.Next(slot) {
		slots = append(slots, slot.In(zone))
	}
	return slots
}

func (a *app) slotText(slot time.Time) string {
	if !a.out.IsTerminal() {
		return slot.Format(time.RFC3339)
	}
	return slot.Format("Mon 2006-01-02 15:04:05 MST") + "  " + a.out.When(slot)
}

// scheduleInWords is empty for a task without a schedule that can be read here.
func scheduleInWords(spec *task.Spec) string {
	parsed, err := schedule.Parse(spec.Schedule, spec.Timezone)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s (%s)", parsed.Describe(), cmp.Or(spec.Timezone, "UTC"))
}
