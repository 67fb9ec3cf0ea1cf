package importer

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Format says whether a crontab's jobs have a user column.
type Format string

// The formats.
const (
	FormatUser   Format = "user"   // as crontab -l prints it
	FormatSystem Format = "system" // as /etc/crontab and /etc/cron.d hold it
)

// chooseFormat takes the format given, or else the one that the path implies.
// It never guesses that there is a user column: it stops and asks.
func chooseFormat(given Format, filename, text string) (Format, error) {
	switch format := Format(strings.ToLower(string(given))); format {
	case FormatUser, FormatSystem:
		return format, nil
	case "":
	default:
		return "", fmt.Errorf("unknown format %q; pass --format user or --format system", given)
	}
	path := filename
	// Standard input says nothing, whichever folder the user happens to be in.
	if absolute, err := filepath.Abs(filename); err == nil && filename != "-" && filename != "<stdin>" {
		path = filepath.ToSlash(absolute)
	}
	switch {
	case strings.HasSuffix(path, "/etc/crontab"), strings.Contains(path, "/cron.d/"):
		return FormatSystem, nil
	case strings.Contains(path, "/spool/cron/"):
		return FormatUser, nil
	}
	if number, word := findUserColumn(text); word != "" {
		return "", Faults{{
			fmt.Sprintf("%s:%d", filename, number),
			fmt.Sprintf("%q looks like a user column; pass --format system if it is one, or --format user if it starts the command", word),
		}}
	}
	return FormatUser, nil
}

var (
	commonAccounts = wordSet("root www-data www apache nginx nobody daemon postgres ubuntu ec2-user")
	commonPrograms = wordSet("echo printf date cat true false touch mkdir rm cp mv ls find tar gzip rsync curl wget " +
		"docker kubectl systemctl service certbot logger mail make npm pg_dump psql mysqldump run-parts")
)

// findUserColumn returns the first word that looks like a job's user: a common
// account on any line, or an unknown bare word before more on every line.
func findUserColumn(text string) (number int, word string) {
	everyLine := true
	for line := range lines(text) {
		j, err := parseJob(line.text, FormatUser)
		if err != nil {
			continue // a variable, or a fault that is told later
		}
		first, rest := cutWord(j.command)
		switch {
		case rest == "" || strings.ContainsAny(rest[:1], `-><|&;"'`) || !userName.MatchString(first),
			commonPrograms[first] || preludes[first] || isWrapper(first) || filepath.Ext(first) == ".sh":
			everyLine = false
		case commonAccounts[first]:
			return line.number, first
		case word == "":
			number, word = line.number, first
		}
	}
	if !everyLine {
		return 0, ""
	}
	return number, word
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
