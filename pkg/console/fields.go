package console

import (
	"slices"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// control is the kind of input that a field is edited in.
type control string

const (
	lineControl   control = "line"
	codeControl   control = "code"
	proseControl  control = "prose"  // several lines
	scriptControl control = "script" // several lines of code
	selectControl control = "select"
	boxesControl  control = "boxes"
)

// The values of the editor's choice of executor.
const (
	commandKind = "command"
	httpKind    = "http"
)

// field is one field of task.Spec, as the editor offers it.
type field struct {
	Path, Label   string // Path is the JSON path, by which problems name it
	Control       control
	Kind          string // set if it belongs to one executor
	Example, Hint string
	Options       []option
	codec
}

type section struct {
	Title  string // empty for the one that is never folded away
	Fields []field
}

var sections = []section{
	{"", []field{
		{
			Path: "name", Label: "Name", Control: lineControl, Example: "nightly backup",
			codec: word(func(s *task.Spec) *string { return &s.Name }),
		},
		{
			Path: "schedule", Label: "Schedule", Control: codeControl, Example: "30 2 * * *",
			Hint:  "Cron fields, @daily, @every 90s, or nothing.",
			codec: word(func(s *task.Spec) *string { return &s.Schedule }),
		},
		{
			Path: "timezone", Label: "Time zone", Control: lineControl, Example: "UTC",
			codec: word(func(s *task.Spec) *string { return &s.Timezone }),
		},
		{
			Path: "command", Label: "Command", Control: scriptControl, Kind: commandKind, Hint: "Exit code 0 is success.",
			codec: verbatim(func(s *task.Spec) *string { return &s.Command }),
		},
		{
			Path: "http.url", Label: "URL", Control: codeControl, Kind: httpKind, Example: "https://shop.example/sync", Hint: "A 2xx reply is success.",
			codec: word(func(s *task.Spec) *string { return &s.HTTP.URL }),
		},
		{
			Path: "http.method", Label: "Method", Control: codeControl, Kind: httpKind, Example: "GET",
			codec: word(func(s *task.Spec) *string { return &s.HTTP.Method }),
		},
		{
			Path: "timeout", Label: "Timeout", Control: lineControl, Example: "1h", Hint: "A run that takes longer is killed.",
			codec: duration(func(s *task.Spec) *task.Duration { return &s.Timeout }),
		},
	}},
	{"Description, tags and state", []field{
		{
			Path: "description", Label: "Description", Control: proseControl,
			codec: verbatim(func(s *task.Spec) *string { return &s.Description }),
		},
		{
			Path: "tags", Label: "Tags", Control: lineControl, Hint: "With commas between them.",
			codec: list(", ", func(s *task.Spec) *[]string { return &s.Tags }),
		},
		{
			Path: "enabled", Label: "Enabled", Control: selectControl,
			Options: []option{{"", "Yes"}, {"false", "No: it runs only by hand"}},
			codec:   onByDefault(func(s *task.Spec) **bool { return &s.Enabled }),
		},
	}},
	{"Environment and request details", []field{
		{
			Path: "env", Label: "Environment", Control: scriptControl, Kind: commandKind,
			Hint:  "One NAME=value a line; a value may hold ${secret:NAME}. In double quotes, \\n is a line break.",
			codec: pairs("=", func(s *task.Spec) *map[string]string { return &s.Env }),
		},
		{
			Path: "dir", Label: "Directory", Control: codeControl, Kind: commandKind,
			codec: verbatim(func(s *task.Spec) *string { return &s.Dir }),
		},
		{
			Path: "shell", Label: "Shell", Control: codeControl, Kind: commandKind, Example: "/bin/sh",
			codec: word(func(s *task.Spec) *string { return &s.Shell }),
		},
		{
			Path: "user", Label: "User", Control: lineControl, Kind: commandKind, Hint: "The account that runs it, if not the node's own.",
			codec: word(func(s *task.Spec) *string { return &s.User }),
		},
		{
			Path: "stdin", Label: "Standard input", Control: scriptControl, Kind: commandKind,
			codec: verbatim(func(s *task.Spec) *string { return &s.Stdin }),
		},
		{
			Path: "http.headers", Label: "Headers", Control: scriptControl, Kind: httpKind,
			Hint:  "One Name: value a line; a value may hold ${secret:NAME}. Double quotes around a value are dropped.",
			codec: pairs(": ", func(s *task.Spec) *map[string]string { return &s.HTTP.Headers }),
		},
		{
			Path: "http.body", Label: "Body", Control: scriptControl, Kind: httpKind,
			codec: verbatim(func(s *task.Spec) *string { return &s.HTTP.Body }),
		},
		{
			Path: "http.google_audience", Label: "Google audience", Control: codeControl, Kind: httpKind, Hint: "Sends a Google ID token with this audience.",
			codec: word(func(s *task.Spec) *string { return &s.HTTP.GoogleAudience }),
		},
	}},
	{"Retries and notifications", []field{
		{
			Path: "retries", Label: "Retries", Control: lineControl, Example: "0",
			codec: count(func(s *task.Spec) *int { return &s.Retries }),
		},
		{
			Path: "retry_delay", Label: "Retry delay", Control: lineControl, Example: "10s", Hint: "It doubles each time, up to 1h.",
			codec: duration(func(s *task.Spec) *task.Duration { return &s.RetryDelay }),
		},
		{
			Path: "retry_on", Label: "Retry on", Control: boxesControl, Hint: "With none ticked, only failed.",
			Options: []option{{"failed", "Failed"}, {"timed_out", "Timed out"}, {"lost", "Lost"}, {"interrupted", "Interrupted"}},
			codec:   list("\n", func(s *task.Spec) *[]task.Outcome { return &s.RetryOn }),
		},
		{
			Path: "notify", Label: "Notify", Control: proseControl, Hint: "One channel a line. With none, every channel.",
			codec: list("\n", func(s *task.Spec) *[]string { return &s.Notify }),
		},
		{
			Path: "notify_on", Label: "Notify on", Control: boxesControl, Hint: "With none ticked, the first three.",
			Options: []option{{"failure", "Failure"}, {"recovery", "Recovery"}, {"overdue", "Overdue"}, {"repeat_failure", "Repeat failure"}, {"success", "Success"}, {"never", "Never"}},
			codec:   list("\n", func(s *task.Spec) *[]task.EventKind { return &s.NotifyOn }),
		},
	}},
	{"Overlap, missed slots and dates", []field{
		{
			Path: "overlap", Label: "Overlap", Control: selectControl, Hint: "When a slot comes during a run.",
			Options: []option{{"", "Default (skip)"}, {"skip", "skip: count the slot as skipped"}, {"queue", "queue: run it afterwards"}, {"replace", "replace: cancel the run first"}},
			codec:   word(func(s *task.Spec) *task.OverlapPolicy { return &s.Overlap }),
		},
		{
			Path: "missed", Label: "Missed slots", Control: selectControl, Hint: "When no tick started them on time.",
			Options: []option{{"", "Default (once)"}, {"once", "once: run the latest"}, {"skip", "skip: run none that is late"}, {"all", "all: run them in order"}},
			codec:   word(func(s *task.Spec) *task.MissedPolicy { return &s.Missed }),
		},
		{
			Path: "max_lateness", Label: "Max lateness", Control: lineControl, Hint: "A slot later than this is missed.",
			codec: duration(func(s *task.Spec) *task.Duration { return &s.MaxLateness }),
		},
		{
			Path: "jitter", Label: "Jitter", Control: lineControl, Hint: "Each start is put off by a fixed part of this.",
			codec: duration(func(s *task.Spec) *task.Duration { return &s.Jitter }),
		},
		{
			Path: "starts_at", Label: "Starts at", Control: codeControl, Hint: "Such as 2027-03-01T09:00:00+08:00.",
			codec: instant(func(s *task.Spec) **time.Time { return &s.StartsAt }),
		},
		{
			Path: "ends_at", Label: "Ends at", Control: codeControl, Hint: "Only slots before it run.",
			codec: instant(func(s *task.Spec) **time.Time { return &s.EndsAt }),
		},
	}},
	{"Chains, nodes and groups", []field{
		{
			Path: "after", Label: "After", Control: proseControl,
			Hint:  "One task a line. This runs when all of them have succeeded.",
			codec: list("\n", func(s *task.Spec) *[]string { return &s.After }),
		},
		{
			Path: "after_failure", Label: "After failure", Control: proseControl, Hint: "One task a line. This runs when any of them fails.",
			codec: list("\n", func(s *task.Spec) *[]string { return &s.AfterFailure }),
		},
		{
			Path: "runs_on", Label: "Runs on", Control: scriptControl, Hint: "One label=value a line, which a node must have.",
			codec: pairs("=", func(s *task.Spec) *map[string]string { return &s.RunsOn }),
		},
		{
			Path: "outage_grace", Label: "Outage grace", Control: lineControl, Example: "Until it is next due",
			Hint:  "How long a run may go on after its node's lease has lapsed. 0 is not at all.",
			codec: optionalDuration(func(s *task.Spec) **task.Duration { return &s.OutageGrace }),
		},
		{
			Path: "group", Label: "Group", Control: lineControl, Hint: "Its tasks share a limit on runs at once.",
			codec: word(func(s *task.Spec) *string { return &s.Group }),
		},
	}},
}

func eachField(yield func(*field) bool) {
	for _, s := range sections {
		for i := range s.Fields {
			if !yield(&s.Fields[i]) {
				return
			}
		}
	}
}

// setting is a field that is set, as a task's page lists it.
type setting struct{ Label, Text string }

func settings(spec task.Spec) (set []setting) {
	shownElsewhere := []string{"name", "description", "tags", "after", "after_failure"}
	for f := range eachField {
		if text := f.show(widen(spec)); text != "" && !slices.Contains(shownElsewhere, f.Path) {
			set = append(set, setting{f.Label, strings.TrimRight(printable(text), "\r\n")})
		}
	}
	return set
}
