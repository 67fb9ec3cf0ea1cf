package task

import "slices"

func init() {
	const silence = "remove it for the default, or write notify_on: [never] for silence"
	declare(Field{
		Path: "notify", Topic: TopicFailure, Visible: true, Excludes: []string{"notify_on: never"},
		Help: "The channels to tell.", Default: "every channel",
		Style: StyleName, Refers: SectionChannels, Example: "ops",
		ifEmpty: silence,
	}, Field{
		Path: "notify_on", Topic: TopicFailure, Visible: true,
		Help: "The events to tell of.", Default: "failure, recovery and overdue",
		Choices: []Choice{
			choice(EventFailure, ""),
			choice(EventRecovery, ""),
			choice(EventOverdue, ""),
			choice(EventRepeatFailure, ""),
			choice(EventSuccess, ""),
			choice(EventNever, ""),
		},
		ifEmpty: silence, check: checkNever,
	})
}

func checkNever(v *validator, s *Spec) {
	if len(s.NotifyOn) > 1 && slices.Contains(s.NotifyOn, EventNever) {
		v.add("notify_on", "lists never beside other events; keep never or the others")
	}
}
