package task

import (
	"time"

	"github.com/tickrun/tickrun/pkg/schedule"
)

func init() {
	scheduled := []string{"schedule"}
	hasSlots := []string{"schedule", "after", "after_failure"}
	declare(Field{
		Path: "schedule", Topic: TopicBasics, Visible: true,
		Help:  "Cron fields, a macro such as @daily, '@every 90s' or '@at TIME'.",
		Style: StyleCode, Example: "30 2 * * *",
		// A crontab's tabs may stand between the fields.
		checkText: func(v *validator, path, text string) bool { return v.text(path, text, maxLineSize) },
		check:     checkSchedule,
	}, Field{
		Path: "timezone", Label: "Time zone", Topic: TopicBasics, Visible: true, Needs: hasSlots,
		Help: "The schedule's zone, such as Europe/Berlin.", Default: "UTC", Example: "Europe/Berlin",
		check: checkTimezone, usedBy: (*Spec).hasDates,
	}, Field{
		Path: "calendar", Topic: TopicSlots, Visible: true, Needs: scheduled,
		Help:  "The calendar whose working days the slots keep to.",
		Style: StyleName, Refers: SectionCalendars, Example: "office",
	}, Field{
		Path: "on_day_off", Label: "On a day off", Topic: TopicSlots, Visible: true, Needs: []string{"calendar"},
		Help: "What becomes of a slot on one of the calendar's days off.", Default: string(schedule.Skip),
		Choices: []Choice{
			choice(schedule.Skip, "leave it out"),
			choice(schedule.Previous, "run it on the working day before"),
			choice(schedule.Next, "run it on the working day after"),
		},
	}, Field{
		Path: "jitter", Topic: TopicSlots, Visible: true, Needs: scheduled,
		Help:      "Each start is put off by a fixed part of this.",
		AllowZero: true, Max: int64(day), Example: "5m",
	}, Field{
		Path: "starts_at", Topic: TopicSlots, Visible: true, Needs: scheduled,
		Help: "No slot before this runs.", Example: "2027-03-01T09:00:00+08:00",
	}, Field{
		Path: "ends_at", Topic: TopicSlots, Visible: true, Needs: scheduled,
		Help: "Only slots before this run.", Example: "2028-03-01T09:00:00+08:00",
		check: checkEnd,
	}, Field{
		Path: "missed", Label: "Missed slots", Topic: TopicSlots, Visible: true, Needs: hasSlots,
		Help: "What becomes of slots that no tick started on time.", Default: string(MissedOnce),
		Choices: []Choice{
			choice(MissedOnce, "run the latest"),
			choice(MissedSkip, "run none that is late"),
			choice(MissedAll, "run them in order"),
		},
	}, Field{
		Path: "max_lateness", Topic: TopicSlots, Visible: true, Needs: hasSlots,
		Help: "A slot later than this is missed.", Example: "10m",
	})
}

func checkSchedule(v *validator, s *Spec) {
	zone := s.Timezone
	if _, err := schedule.Zone(zone); err != nil {
		zone = "" // checkTimezone tells of it, and the expression is still checked
	}
	if _, err := schedule.Parse(s.Schedule, zone); err != nil {
		v.add("schedule", "%v", err)
	}
}

func checkTimezone(v *validator, s *Spec) {
	if _, err := schedule.Zone(s.Timezone); err != nil {
		v.add("timezone", "%v", err)
	}
}

func checkEnd(v *validator, s *Spec) {
	if s.StartsAt != nil && !s.StartsAt.Before(*s.EndsAt) {
		v.add("ends_at", "is not after starts_at, so no slot would run; give a time after %s",
			s.StartsAt.Format(time.RFC3339))
	}
}
