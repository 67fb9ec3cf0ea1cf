package importer

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode"

	"github.com/tickrun/tickrun/pkg/task"
)

// A line is a variable or a job, with the comment that stands right above it.
type line struct {
	number  int
	text    string
	comment string
}

const maxCommentLength = 4000

// notProse matches a comment that is a switched-off job or a column heading.
var notProse = regexp.MustCompile(`(?i)^(@[a-z]+\s+\S|([\d*][\d*,/-]*\s+){3}((\*|\d|[a-z]{3}\b)\S*\s+){2}\S|m\s+h\s+dom\s)`)

func lines(text string) iter.Seq[line] {
	return func(yield func(line) bool) {
		var comment []string
		number := 0
		for text := range strings.SplitSeq(text, "\n") {
			number++
			// Not the end: a space there may be escaped, or part of the input.
			text = strings.TrimLeftFunc(text, isBlank)
			if strings.HasPrefix(text, "#") {
				if words := strings.Join(strings.Fields(strings.Trim(text, "#")), " "); notProse.MatchString(words) {
					comment = nil
				} else if strings.Trim(words, "-=*#_ ") != "" {
					comment = append(comment, strings.ToValidUTF8(words, "\uFFFD"))
				}
				continue
			}
			if text != "" && !yield(line{number, text, shorten(strings.Join(comment, " "), maxCommentLength)}) {
				return
			}
			comment = nil
		}
	}
}

// isBlank includes the byte order mark, which joined files have in the middle.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

func cutWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, isBlank)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimLeftFunc(text[end:], isBlank)
}

// A job is a crontab line that runs something.
type job struct {
	schedule string
	user     string
	command  string // as written, with its % signs
}

// cutSchedule splits off a macro or five fields.
func cutSchedule(text string) (expr, rest string) {
	words := make([]string, 5)
	if strings.HasPrefix(text, "@") {
		words = words[:1]
	}
	for i := range words {
		words[i], text = cutWord(text)
	}
	return strings.Join(words, " "), text
}

var (
	// A lone "sun" or "mon" is no time field here: it may be a user or a program.
	timeField = regexp.MustCompile(`^([\d*?][\d*,/-]*|(?i:mon|tue|wed|thu|fri|sat|sun)([,-](?i:mon|tue|wed|thu|fri|sat|sun))+|MON|TUE|WED|THU|FRI|SAT|SUN)$`)
	userName  = regexp.MustCompile(`^[A-Za-z_][\w.@-]*\$?$`)
)

func parseJob(text string, format Format) (j job, err error) {
	j.schedule, j.command = cutSchedule(text)
	first, rest := cutWord(j.command)
	switch {
	case strings.HasPrefix(j.schedule, "export "):
		return j, errors.New("cron knows no export; write NAME=value")
	case strings.Contains(j.schedule, "\x1b"):
		return j, errors.New("the line holds terminal colour codes; save the crontab without them, as with crontab -l > FILE")
	case !strings.ContainsAny(text[:1], "0123456789*@-"):
		return j, errors.New("the line is not a job, a NAME=value or a comment; start a comment with #, and keep each job on one line")
	case strings.EqualFold(j.schedule, "@every"), strings.EqualFold(j.schedule, "@at"):
		return j, fmt.Errorf("cron has no %s; take the line out, and add its task to the task file by hand", j.schedule)
	case j.command == "":
		return j, errors.New("the line ends too soon; write five time fields or a macro, then the command")
	case timeField.MatchString(first):
		return j, fmt.Errorf("%s looks like one time field too many; a crontab has five or a macro, so remove one and add seconds in the task file", task.Quote(first))
	case format == FormatSystem && (rest == "" || !userName.MatchString(first)):
		return j, errors.New("a system crontab has a user and then a command after the time; add the user, or pass --format user")
	case format == FormatSystem:
		j.user, j.command = first, rest
	}
	if strings.HasPrefix(j.command, "-") {
		return j, errors.New("the command starts with an option of cron's, such as -n or -q, which tasks do not have; remove it")
	}
	return j, nil
}

// splitInput applies cron's rules for %: the first bare one ends the command
// and starts its standard input, later ones are newlines, and \% is a percent
// sign. Cron ends the input with a newline.
func splitInput(text string) (command, input string) {
	var parts []string
	var part strings.Builder
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '%':
			parts = append(parts, part.String())
			part.Reset()
		case text[i] == '\\' && i+1 < len(text):
			if i++; text[i] != '%' {
				part.WriteByte('\\')
			}
			part.WriteByte(text[i])
		default:
			part.WriteByte(text[i])
		}
	}
	parts = append(parts, part.String())
	command, input = parts[0], strings.Join(parts[1:], "\n")
	if input != "" && !strings.HasSuffix(input, "\n") {
		input += "\n"
	}
	if trimmed := strings.TrimRight(command, " \t"); !strings.HasSuffix(trimmed, `\`) {
		command = trimmed
	}
	return command, input
}
