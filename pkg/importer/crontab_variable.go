package importer

import (
	"slices"
	"strings"

	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/secret"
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

// setVariable applies a NAME=value line to the jobs after it. Like cron, it
// passes on to the commands even those that are meant for cron.
func (c *crontab) setVariable(place, name, value string) {
	name, nameOK := unquote(name)
	value, valueOK := unquote(value)
	if !nameOK || !valueOK {
		c.fault(place, "the quote is not closed at the end of the name or value; "+
			"close it there, and put a comment on a line of its own")
		return
	}
	if c.Cron == CronBusyBox && !busyBoxVariables[name] {
		c.notice(place, "%s is left out, as BusyBox reads only MAILTO, SHELL and PATH; add it to env if it was meant",
			task.Quote(name))
		return
	}
	if c.Cron == CronDebian {
		value = trimLikeDebian(value)
	}
	probe := task.Spec{Name: "probe", Command: "true", Env: map[string]string{name: secret.Quote(value)}}
	if len(probe.Misreadings(nil)) > 0 {
		c.notice(place, "cron does not expand the $ in %s, so the folders that have one never existed and are left out; "+
			"write them out if they were meant", name)
		folders := slices.DeleteFunc(strings.Split(value, ":"), func(f string) bool { return strings.Contains(f, "$") })
		if len(folders) == 0 {
			delete(c.env, name)
			return
		}
		probe.Env[name] = strings.Join(folders, ":")
	}
	if name == "SHELL" {
		probe.Shell = value
	}
	if !c.valid(place, &probe) {
		return
	}
	switch {
	case name == "LOGNAME" && c.vixie:
		c.notice(place, "LOGNAME is left out, as cron does not let a crontab change it")
		return
	case name == "CRON_TZ":
		c.setZone(place, value)
	case name == "TZ":
		c.tzPlace = place
	}
	if advice, ok := forCron[name]; ok {
		c.notice(place, "%s %s", name, advice)
	}
	c.env[name] = probe.Env[name]
}

// trimLikeDebian drops the blanks that stood before a closing quote, and then a second pair of quotes.
func trimLikeDebian(value string) string {
	value = strings.TrimRight(value, " \t")
	if inner, ok := unquote(value); ok {
		return inner
	}
	return value
}

var busyBoxVariables = wordSet("MAILTO SHELL PATH")

// setZone applies a CRON_TZ line.
func (c *crontab) setZone(place, name string) {
	_, err := schedule.Zone(name)
	switch {
	case !c.cronTZ && c.guessed:
		c.fault(place, "cronie and supercronic obey CRON_TZ, and Debian's cron does not; "+
			"pass --cron with the one that ran this file")
	case !c.cronTZ:
		c.notice(place, "CRON_TZ moves no schedule, as %s ignores it; pass --cron cronie if it was obeyed, "+
			"or --timezone if it should be", c.title)
	case err != nil:
		c.fault(place, "CRON_TZ: %v", err)
	case c.Cron == CronSupercronic:
		c.lineZone = name
		c.notice(place, "CRON_TZ sets the zone of every line, as in supercronic")
	default:
		c.lineZone = name
		c.notice(place, "CRON_TZ sets the zone of the lines after it, as in cronie")
	}
}

// checkTZ tells, once for each TZ line, when a job under it is scheduled in another zone.
func (c *crontab) checkTZ(zone string) {
	tz := c.env["TZ"]
	if c.tzPlace == "" || strings.EqualFold(strings.TrimPrefix(tz, "Etc/"), strings.TrimPrefix(zone, "Etc/")) {
		return
	}
	c.notice(c.tzPlace, "TZ reaches only the commands, as under cron, and the schedule is read in %s; "+
		"if %s was meant for the schedule, pass it as --timezone", zone, task.Quote(tz))
	c.tzPlace = ""
}
