package importer

import (
	"regexp"
	"strings"

	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
)

// cutVariable splits a NAME=value line. Spaces may stand around the equals sign.
func cutVariable(text string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	if !ok || strings.ContainsFunc(name, isBlank) {
		return "", "", false
	}
	return name, strings.TrimSpace(value), true
}

// unquote removes matching quotes. It reports false if they do not match.
func unquote(text string) (string, bool) {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return text, true
	}
	return strings.CutSuffix(text[1:], text[:1])
}

// forCron holds what to say of the variables that instruct cron itself.
var forCron = map[string]string{
	"MAILTO":                    "sends no mail here; output is kept with each run, and a channel can report failures",
	"MAILFROM":                  "has no effect here; set from on an smtp channel",
	"CONTENT_TYPE":              "has no effect on mail here",
	"CONTENT_TRANSFER_ENCODING": "has no effect on mail here",
	"RANDOM_DELAY":              "delays nothing here; set jitter on the tasks",
}

var secretOpening = regexp.MustCompile(`\$+\{secret:`)

// literal keeps text from being read as a secret reference, by doubling the
// dollar signs before each "{secret:".
func literal(text string) string {
	return secretOpening.ReplaceAllStringFunc(text, func(opening string) string {
		return strings.TrimSuffix(opening, "{secret:") + opening
	})
}

// setVariable applies a NAME=value line to the jobs after it. Like cron, it
// passes on to the commands even those that are meant for cron.
func (c *crontab) setVariable(place, name, value string) {
	name, nameOK := unquote(name)
	value, valueOK := unquote(value)
	if !nameOK || !valueOK {
		c.fault(place, "the quote is not closed at the end of the name or value; close it there, and put a comment on a line of its own")
		return
	}
	probe := task.Spec{Name: "probe", Command: "true", Env: map[string]string{name: literal(value)}}
	if name == "SHELL" {
		probe.Shell = value
	}
	if !c.valid(place, &probe) {
		return
	}
	switch name {
	case "LOGNAME":
		c.notice(place, "LOGNAME is left out, as cron does not let a crontab change it")
		return
	case "CRON_TZ":
		if _, err := schedule.Zone(value); err != nil {
			c.fault(place, "CRON_TZ: %v", err)
			return
		}
		c.cronTZ = value
		c.notice(place, "CRON_TZ sets the zone of the lines after it, as in cronie; Debian's cron ignores it, so remove the line if the file comes from there")
	case "TZ":
		c.tzPlace = place
	case "PATH":
		if strings.Contains(value, "$") {
			c.notice(place, "cron does not expand the $ in PATH, and neither does the task; write the folders out")
		}
	}
	if advice, ok := forCron[name]; ok {
		c.notice(place, "%s %s", name, advice)
	}
	c.env[name] = probe.Env[name]
}

// checkTZ tells, once for each TZ line, when a job under it is scheduled in another zone.
func (c *crontab) checkTZ(zone string) {
	if tz := c.env["TZ"]; c.tzPlace != "" && !strings.EqualFold(strings.TrimPrefix(tz, "Etc/"), strings.TrimPrefix(zone, "Etc/")) {
		c.notice(c.tzPlace, "TZ reaches only the commands, as under cron, and the schedule is read in %s; if %s was meant for the schedule, pass it as --timezone or set CRON_TZ", zone, task.Quote(tz))
		c.tzPlace = ""
	}
}
