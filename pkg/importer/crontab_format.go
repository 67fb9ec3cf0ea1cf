package importer

import (
	"errors"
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

// chooseFormat settles the format, and checks it against the other options.
func (c *crontab) chooseFormat(text string) (err error) {
	c.Format, err = chooseFormat(c.Format, c.filename, text, c.Cron)
	switch {
	case err != nil, c.Format == FormatUser:
		return err
	case !c.vixie:
		return fmt.Errorf("%s knows no user column; pass --format user, or --cron debian or cronie", c.title)
	case c.User != "":
		return errors.New("a system crontab names a user on each line; leave --user out")
	}
	return nil
}

// chooseFormat takes the format given, or else the one that the path implies.
// It never guesses that there is a user column: it stops and asks.
func chooseFormat(given Format, filename, text string, cron Cron) (Format, error) {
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
	case strings.Contains(path, "/spool/cron/"), strings.Contains(path, "/etc/crontabs/"):
		return FormatUser, nil
	}
	if number, word := findUserColumn(text, cron); word != "" {
		return "", Faults{{
			fmt.Sprintf("%s:%d", filename, number),
			fmt.Sprintf("%q looks like a user column; pass --format system if it is one, "+
				"or --format user if it starts the command", word),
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
func findUserColumn(text string, cron Cron) (number int, word string) {
	everyLine := true
	for line := range lines(text, cron) {
		j, err := parseJob(line.text, FormatUser, cron)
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
