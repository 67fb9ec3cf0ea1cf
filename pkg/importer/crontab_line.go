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
var notProse = regexp.MustCompile(
	`(?i)^(@[a-z]+\s+\S|([\d*][\d*,/-]*\s+){3}((\*|\d|[a-z]{3}\b)\S*\s+){2}\S|m\s+h\s+dom\s|min\s+hour\s+day\s)`)

func lines(text string, cron Cron) iter.Seq[line] {
	return func(yield func(line) bool) {
		var comment []string
		for number, text := range numberLines(text, cron == CronBusyBox) {
			// Not the end: a space there may be escaped, or part of the input.
			text = strings.TrimLeftFunc(text, isBlank)
			if strings.HasPrefix(text, "#") {
				comment = addComment(comment, text)
				continue
			}
			if text != "" && !yield(line{number, text, shorten(strings.Join(comment, " "), maxCommentLength)}) {
				return
			}
			comment = nil
		}
	}
}

// numberLines splits text into lines. With join, one that ends in a backslash goes on in the next.
func numberLines(text string, join bool) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var parts []string
		number := 0
		for text := range strings.SplitSeq(text+"\n", "\n") {
			number++
			if start, continued := strings.CutSuffix(text, `\`); continued && join {
				parts = append(parts, start)
				continue
			}
			if !yield(number-len(parts), strings.Join(append(parts, text), "")) {
				return
			}
			parts = nil
		}
	}
}

func addComment(comment []string, text string) []string {
	words := strings.Join(strings.Fields(strings.Trim(text, "#")), " ")
	switch {
	case notProse.MatchString(words):
		return nil
	case strings.Trim(words, "-=*#_ ") == "":
		return comment
	}
	return append(comment, strings.ToValidUTF8(words, "\uFFFD"))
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

const weekdayName = `(?i:mon|tue|wed|thu|fri|sat|sun)`

var (
	// A lone "sun" or "mon" is no time field here: it may be a user or a program.
	timeField = regexp.MustCompile(
		`^([\d*?][\d*,/-]*|` + weekdayName + `([,-]` + weekdayName + `)+|MON|TUE|WED|THU|FRI|SAT|SUN)$`)
	userName = regexp.MustCompile(`^[A-Za-z_][\w.@-]*\$?$`)
)

func parseJob(text string, format Format, cron Cron) (j job, err error) {
	if cron == CronCronie {
		text = strings.TrimPrefix(text, "-") // only keeps the job out of cron's log
	}
	j.schedule, j.command = cutSchedule(text, cron)
	if err := checkStart(j); err != nil {
		return j, err
	}
	first, rest := cutWord(j.command)
	switch {
	case timeField.MatchString(first) && cron == CronSupercronic:
		return j, fmt.Errorf("%s looks like a time field, but supercronic's sixth is the year; "+
			"with the second first, write all seven", task.Quote(first))
	case timeField.MatchString(first):
		return j, fmt.Errorf("%s looks like one time field too many; a crontab has five or a macro, "+
			"so remove one and add seconds in the task file, or pass --cron supercronic", task.Quote(first))
	case format == FormatSystem && (rest == "" || !userName.MatchString(first)):
		return j, errors.New("a system crontab has a user and then a command after the time; " +
			"add the user, or pass --format user")
	case format == FormatSystem:
		j.user, j.command = first, rest
	}
	// With -n cronie mails only failures, as channels do.
	if option, rest := cutWord(j.command); option == "-n" && cron == CronCronie {
		j.command = rest
	}
	if strings.HasPrefix(j.command, "-") {
		return j, errors.New("the command starts with an option of cron's, such as -n or -q, " +
			"which tasks do not have; remove it")
	}
	return j, nil
}

// checkStart refuses a line that does not start as a job does.
func checkStart(j job) error {
	switch {
	case strings.HasPrefix(j.schedule, "export "):
		return errors.New("cron knows no export; write NAME=value")
	case strings.Contains(j.schedule, "\x1b"):
		return errors.New("the line holds terminal colour codes; save the crontab without them, as with crontab -l > FILE")
	case !strings.ContainsAny(j.schedule[:1], "0123456789*@-~"):
		return errors.New("the line is not a job, a NAME=value or a comment; " +
			"start a comment with #, and keep each job on one line")
	case strings.EqualFold(j.schedule, "@every"), strings.EqualFold(j.schedule, "@at"):
		return fmt.Errorf("cron has no %s; take the line out, and add its task to the task file by hand", j.schedule)
	case j.command == "":
		return errors.New("the line ends too soon; write five time fields or a macro, then the command")
	case strings.Contains(j.schedule, "~"):
		return errors.New("cronie picks a value at random for ~; write one, and set jitter on the task to spread it")
	}
	return nil
}

// splitInput applies cron's rules for %: the first bare one ends the command
// and starts its standard input, later ones are newlines, and \% is a percent
// sign. Cron ends the input with a newline.
func splitInput(text string) (command, input string, cut bool) {
	var head strings.Builder
	for i := 0; i < len(text) && !cut; i++ {
		switch {
		case text[i] == '%':
			input, cut = inputSigns.Replace(text[i+1:]), true
		case text[i] == '\\' && i+1 < len(text):
			i++
			if text[i] != '%' {
				head.WriteByte('\\')
			}
			head.WriteByte(text[i])
		default:
			head.WriteByte(text[i])
		}
	}
	if input != "" && !strings.HasSuffix(input, "\n") {
		input += "\n"
	}
	return trimCommand(head.String()), input, cut
}

// In the input, unlike in the command, a backslash cannot escape another.
var inputSigns = strings.NewReplacer(`\%`, "%", "%", "\n")

// trimCommand drops the blanks at the end, unless the first is escaped.
func trimCommand(command string) string {
	trimmed := strings.TrimRight(command, " \t")
	if strings.HasSuffix(trimmed, `\`) {
		return command
	}
	return trimmed
}
