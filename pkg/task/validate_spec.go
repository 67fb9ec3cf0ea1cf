package task

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/schedule"
)

// Limits of one task. Sizes are in bytes.
const (
	maxListEntries     = 64 // of tags, channels and recipients
	maxParents         = 256
	maxRetries         = 1000
	maxDescriptionSize = 16 << 10
	maxLineSize        = 4 << 10 // of a path, a schedule or a channel's setting
	maxLabelValueSize  = 300     // a host name and a port
	longestDuration    = 365 * day
	longestJitter      = day
)

// Validate returns everything that is wrong with the task by itself. Whether
// its parents and channels exist is for the caller to check.
func (s *Spec) Validate() []Problem {
	var v validator
	v.name("name", s.Name, MaxNameLength)
	v.text("description", s.Description, maxDescriptionSize)
	v.names("tags", s.Tags, maxListEntries, MaxShortNameLength)
	if slices.ContainsFunc(s.Tags, func(tag string) bool { return strings.Contains(tag, ",") }) {
		v.add("tags", "a tag cannot hold a comma; list them one by one, as in [db, nightly]")
	}
	v.slots(s)
	v.parents("after", s.Name, s.After)
	v.parents("after_failure", s.Name, s.AfterFailure)
	v.executor(s)
	v.duration("timeout", s.Timeout, longestDuration)
	v.retries(s)
	if s.OutageGrace != nil {
		v.duration("outage_grace", *s.OutageGrace, longestDuration)
	}
	if s.Overlap != "" {
		checkChoice(&v, "overlap", s.Overlap, OverlapSkip, OverlapQueue, OverlapReplace)
	}
	v.labels("runs_on", s.RunsOn)
	if s.Group != "" {
		v.name("group", s.Group, MaxShortNameLength)
	}
	v.notifications(s)
	return v.problems
}

func (v *validator) slots(s *Spec) {
	if s.Schedule == "" {
		v.refuse("means nothing without a schedule; add a schedule or remove this field",
			setting{"timezone", s.Timezone != ""}, setting{"jitter", s.Jitter != 0},
			setting{"starts_at", s.StartsAt != nil}, setting{"ends_at", s.EndsAt != nil},
			setting{"missed", s.Missed != ""}, setting{"max_lateness", s.MaxLateness != 0})
		return
	}
	v.schedule(s.Schedule, s.Timezone)
	v.duration("jitter", s.Jitter, longestJitter)
	v.instant("starts_at", s.StartsAt)
	v.instant("ends_at", s.EndsAt)
	if s.StartsAt != nil && s.EndsAt != nil && !s.StartsAt.Before(*s.EndsAt) {
		v.add("ends_at", "is not after starts_at, so no slot would run; give a time after %s", s.StartsAt.Format(time.RFC3339))
	}
	if s.Missed != "" {
		checkChoice(v, "missed", s.Missed, MissedOnce, MissedSkip, MissedAll)
	}
	v.duration("max_lateness", s.MaxLateness, longestDuration)
}

func (v *validator) schedule(expr, zone string) {
	if !v.line("timezone", zone, maxLineSize) {
		zone = ""
	} else if _, err := schedule.Zone(zone); err != nil {
		v.add("timezone", "%v", err)
		zone = "" // so that the expression is still checked
	}
	if v.text("schedule", expr, maxLineSize) {
		if _, err := schedule.Parse(expr, zone); err != nil {
			v.add("schedule", "%v", err)
		}
	}
}

// duration accepts zero, which means unset.
func (v *validator) duration(field string, d Duration, longest time.Duration) {
	if d != 0 && (d.Std() < time.Millisecond || d.Std() > longest) {
		v.add(field, "is %s; give a duration from 1ms to %s", d, Duration(longest))
	}
}

func (v *validator) instant(field string, t *time.Time) {
	if t != nil && (t.Unix() <= 0 || t.UTC().Year() > 9999) {
		v.add(field, "is %s; give a time after the start of 1970 and before the year 10000", t.Format(time.RFC3339))
	}
}

func (v *validator) parents(field, self string, parents []string) {
	v.names(field, parents, maxParents, MaxNameLength)
	if self != "" && slices.Contains(parents, self) {
		v.add(field, "names the task itself; remove that entry, and use a schedule or retries to repeat a task")
	}
}

func (v *validator) retries(s *Spec) {
	if s.Retries == 0 {
		v.refuse("means nothing without retries; add retries or remove this field",
			setting{"retry_delay", s.RetryDelay != 0}, setting{"retry_on", len(s.RetryOn) > 0})
		return
	}
	if s.Retries < 0 || s.Retries > maxRetries {
		v.add("retries", "is %d; give a number from 0 to %d", s.Retries, maxRetries)
	}
	v.duration("retry_delay", s.RetryDelay, MaxRetryDelay)
	checkChoices(v, "retry_on", s.RetryOn, Failed, TimedOut, Lost, Interrupted)
}

func (v *validator) notifications(s *Spec) {
	// An empty list is stored as an unset one, which means the opposite.
	v.refuse("is an empty list; remove it for the default, or write notify_on: [never] for silence",
		setting{"notify", s.Notify != nil && len(s.Notify) == 0},
		setting{"notify_on", s.NotifyOn != nil && len(s.NotifyOn) == 0})
	v.names("notify", s.Notify, maxListEntries, MaxShortNameLength)
	checkChoices(v, "notify_on", s.NotifyOn, EventFailure, EventRecovery, EventOverdue, EventRepeatFailure, EventSuccess, EventNever)
	if slices.Contains(s.NotifyOn, EventNever) {
		v.refuse("lists never beside other events; keep never or the others", setting{"notify_on", len(s.NotifyOn) > 1})
		v.refuse("means nothing when notify_on is never; remove one of the two", setting{"notify", len(s.Notify) > 0})
	}
}

// ValidateLabels checks a node's labels. The label "node" counts towards
// MaxLabels whether or not it is among them yet.
func ValidateLabels(labels map[string]string) error {
	var v validator
	v.labels("labels", labels)
	errs := make([]error, len(v.problems))
	for i, p := range v.problems {
		errs[i] = errors.New(p.String())
	}
	return errors.Join(errs...)
}

func (v *validator) labels(field string, labels map[string]string) {
	others := len(labels)
	if _, ok := labels["node"]; ok {
		others--
	}
	if others >= MaxLabels {
		v.add(field, "has %d labels besides node; keep at most %d", others, MaxLabels-1)
		return
	}
	defer v.sortFrom(len(v.problems))
	for key, value := range labels {
		path := field + "." + key
		switch {
		case key == "" || len(key) > MaxShortNameLength || wordPrefix(key, "_-./") != key:
			v.add(field, "%s cannot name a label; use up to %d ASCII letters, digits and _ - . /", Quote(key), MaxShortNameLength)
		case !v.line(path, value, maxLabelValueSize):
		case value == "" || value != strings.TrimSpace(value) || strings.ContainsAny(value, ",="):
			v.add(path, "cannot be %q; give one value, with no comma, equals sign or space around it", value)
		}
	}
}

// wordPrefix returns the start of text that is made of ASCII letters, digits
// and the given punctuation.
func wordPrefix(text, punctuation string) string {
	for i, r := range text {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		if !alphanumeric && !strings.ContainsRune(punctuation, r) {
			return text[:i]
		}
	}
	return text
}
