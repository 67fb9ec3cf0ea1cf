package notify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tickrun/tickrun/pkg/task"
)

// Sizes in bytes.
const (
	maxDetail       = 1000
	maxDigestDetail = 100
	footerRoom      = len("\n… and 10000 more; see taskctl list")
)

// prefix starts every message, so it can be a chat robot's required keyword.
const prefix = "Tickrun: "

// kindLabels names the counts of a digest, the most urgent first.
var kindLabels = []struct {
	kind  task.EventKind
	label string
}{
	{task.EventNodeDown, "down"},
	{task.EventFailure, "failed"},
	{task.EventOverdue, "overdue"},
	{task.EventRepeatFailure, "failed again"},
	{task.EventNodeUp, "back"},
	{task.EventRecovery, "recovered"},
	{task.EventSuccess, "succeeded"},
}

var failureVerbs = map[task.Outcome]string{
	task.TimedOut:    "timed out",
	task.Interrupted: "was interrupted",
	task.Lost:        "was lost",
}

// sentence says what happened: "backup#42 timed out".
func sentence(e task.Event) string {
	name := oneLine(e.Task)
	if e.Number > 0 {
		name = fmt.Sprintf("%s#%d", name, e.Number)
	}
	failed := cmp.Or(failureVerbs[e.Outcome], "failed")
	switch e.Kind {
	case task.EventFailure:
		return name + " " + failed
	case task.EventRepeatFailure:
		return name + " " + failed + " (still failing)"
	case task.EventRecovery:
		return name + " recovered"
	case task.EventOverdue:
		return name + " is overdue"
	case task.EventSuccess:
		return name + " succeeded"
	case task.EventNodeDown:
		return "node " + oneLine(e.Node) + " is down"
	case task.EventNodeUp:
		return "node " + oneLine(e.Node) + " is back"
	case task.EventTest:
		return "test message"
	case task.EventDropped:
		if e.Weight() == 1 {
			return "1 notification was dropped"
		}
		return fmt.Sprintf("%d notifications were dropped", e.Count)
	}
	return name + " " + string(e.Kind) // queued by a newer node
}

func countKinds(events []task.Event) map[task.EventKind]int {
	counts := map[task.EventKind]int{}
	for _, e := range events {
		counts[e.Kind] += e.Weight()
	}
	return counts
}

// headline is a message's first line, and a mail's subject.
func headline(events []task.Event) string {
	if len(events) == 1 {
		return prefix + sentence(events[0])
	}
	return prefix + summarize(events)
}

// summarize counts events in words: "2 failed, 1 overdue".
func summarize(events []task.Event) string {
	counts := countKinds(events)
	var parts []string
	for _, k := range kindLabels {
		if counts[k.kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[k.kind], k.label))
		}
		delete(counts, k.kind)
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
	}
	return strings.Join(parts, ", ")
}

// compose writes events as text of at most limit bytes, escapes included.
func compose(events []task.Event, limit int, escape func(string) string) string {
	text := escape(headline(events))
	if len(events) == 1 {
		return clip(text+"\n"+stamp(events[0])+escape(detail(events[0], "\n", maxDetail)), limit)
	}
	room := limit - len(text) - footerRoom
	lines := map[int]string{}
	for _, i := range inTurns(events) {
		e := events[i]
		line := "\n" + stamp(e) + " " + escape(sentence(e)+detail(e, ": ", maxDigestDetail))
		room -= len(line)
		if room < 0 {
			break
		}
		lines[i] = line
	}
	// Back in their own order, a task's last line is its latest state.
	parts := []string{text}
	for _, i := range slices.Sorted(maps.Keys(lines)) {
		parts = append(parts, lines[i])
	}
	if rest := len(events) - len(lines); rest > 0 {
		parts = append(parts, fmt.Sprintf("\n… and %d more; see taskctl list", rest))
	}
	return strings.Join(parts, "")
}

// inTurns orders the events' indexes so that the kinds take turns, lest a
// thousand successes crowd out one failure.
func inTurns(events []task.Event) []int {
	seen := map[task.EventKind]int{}
	turn, order := make([]int, len(events)), make([]int, len(events))
	for i, e := range events {
		order[i], turn[i] = i, seen[e.Kind]
		seen[e.Kind]++
	}
	slices.SortStableFunc(order, func(a, b int) int { return turn[a] - turn[b] })
	return order
}

func stamp(e task.Event) string { return e.At.UTC().Format(time.RFC3339) }

func detail(e task.Event, separator string, limit int) string {
	if e.Detail == "" {
		return ""
	}
	return separator + clip(oneLine(e.Detail), limit)
}

// oneLine keeps text from forging a line or a header, steering a terminal or
// reversing what follows it. The result is valid UTF-8.
func oneLine(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text))
}

// clip cuts text to at most limit bytes, between characters, and marks the cut.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len("…")
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
