package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
)

// MaxCrontabSize is the largest crontab, in bytes.
const MaxCrontabSize = 16 << 20

// maxCopiedSize bounds the variables, which are copied into every later task.
// No task file could hold more.
const maxCopiedSize = 64 << 20

// CrontabOptions are the choices of a crontab import. All are optional.
type CrontabOptions struct {
	Format   Format    // by default what the file's path implies
	Timezone string    // of lines under no CRON_TZ; by default this host's
	User     string    // whose crontab it is, in the user format
	Node     string    // the only node that may run the tasks
	StartsAt time.Time // the cut-over: no earlier slot runs
}

// Crontab imports a crontab. The filename places notices and may imply the
// format. If any line is broken the error is Faults, naming each.
func Crontab(filename string, data []byte, options CrontabOptions) (Result, error) {
	if err := checkOptions(newSpec(options.User, options.Node), options.Timezone, options.StartsAt); err != nil {
		return Result{}, err
	}
	text, err := decode(data)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", filename, err)
	}
	if options.Format, err = chooseFormat(options.Format, filename, text); err != nil {
		return Result{}, err
	}
	if options.Format == FormatSystem && options.User != "" {
		return Result{}, errors.New("a system crontab names a user on each line; leave --user out")
	}
	c := &crontab{CrontabOptions: options, filename: filename, env: map[string]string{}, told: map[string]bool{}}
	for line := range lines(text) {
		place := fmt.Sprintf("%s:%d", filename, line.number)
		if name, value, ok := cutVariable(line.text); ok {
			c.setVariable(place, name, value)
		} else if err := c.addJob(place, line); err != nil {
			c.fault(place, "%v", err)
		}
		if len(c.Tasks)+len(c.faults) > task.MaxTasks || c.copied > maxCopiedSize {
			return Result{}, fmt.Errorf("%s: the crontab outgrows one task file (%d tasks, %d MiB); split it", place, task.MaxTasks, maxCopiedSize>>20)
		}
	}
	if len(c.Tasks) == 0 {
		c.notice(filename, "found no job to import")
	} else {
		c.notice(filename, "unlike cron, a task skips a slot while its last run is still going, and is stopped after its timeout of %s", Timeout)
	}
	return c.result()
}

func decode(data []byte) (string, error) {
	if len(data) > MaxCrontabSize {
		return "", fmt.Errorf("the crontab is larger than %d MiB; split it", MaxCrontabSize>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil || strings.Contains(text, "\x00") {
		return "", errors.New("the file is not text, or is UTF-16 with no byte order mark; save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// A crontab is an import in progress, with the variables set so far.
type crontab struct {
	CrontabOptions
	report
	filename string

	env     map[string]string
	cronTZ  string
	tzPlace string // where TZ was set, until a job has been checked against it
	copied  int
	told    map[string]bool
}

// noticeOnce tells something that is true of many lines.
func (c *crontab) noticeOnce(message string) {
	if !c.told[message] {
		c.told[message] = true
		c.notice(c.filename, "%s", message)
	}
}

func (c *crontab) addJob(place string, line line) error {
	j, err := parseJob(line.text, c.Format)
	if err != nil {
		return err
	}
	if strings.EqualFold(j.schedule, "@reboot") {
		c.notice(place, "@reboot is not imported, as a task belongs to no one machine's start; keep this line in cron, or make it a systemd unit")
		return nil
	}
	spec := newSpec(cmp.Or(j.user, c.User), c.Node)
	spec.Name, spec.Description = jobName(j, spec.User, c.Node), line.comment
	spec.Command, spec.Stdin = splitInput(j.command)
	c.setEnvironment(&spec)

	zone := c.zone()
	switch _, err := schedule.Parse(j.schedule, zone); {
	case errors.Is(err, schedule.ErrNeverFires):
		c.notice(place, "%q never fires, so the task has no schedule and runs only by hand", j.schedule)
	case err != nil:
		return err
	default:
		setSchedule(&spec, j.schedule, zone, c.StartsAt)
		spec.Missed = task.MissedSkip // cron never makes up for a time that it was down for
		c.checkTZ(zone)
	}

	if spec.User == "" {
		c.noticeOnce("the tasks run as the node's own user; if the crontab is another's, pass --user NAME")
	}
	c.checkCommand(place, &spec)
	c.add(place, spec)
	return nil
}

// checkCommand tells of what is carried over faithfully, but may not be meant.
func (c *crontab) checkCommand(place string, spec *task.Spec) {
	if spec.Stdin != "" && strings.HasSuffix(strings.TrimRight(spec.Command, `"'`), "+") {
		c.notice(place, `cron ends the command at the bare %% and makes the rest its input, and so does the task; if a date format was meant, write \%%`)
	}
	if strings.HasSuffix(strings.TrimSpace(spec.Command), "&") {
		c.notice(place, "a run lasts as long as its background processes, which die at the timeout; start a daemon with setsid or from the init system")
	}
	if strings.ContainsAny(spec.Command, "\u00a0\u3000\u200b\x1b") {
		c.notice(place, "the command holds an unusual space or a terminal code, which the shell takes as part of a word; retype it if it was pasted")
	}
}

// setEnvironment gives the task the variables, shell and folder that cron would.
func (c *crontab) setEnvironment(spec *task.Spec) {
	const cronPath, bytesAroundVariable = "/usr/bin:/bin", 10
	spec.Env = maps.Clone(c.env)
	if _, ok := spec.Env["PATH"]; !ok {
		spec.Env["PATH"] = cronPath
		c.noticeOnce("jobs under no PATH line get cron's default, " + cronPath + "; change it if your cron was set up with another")
	}
	for name, value := range spec.Env {
		c.copied += len(name) + len(value) + bytesAroundVariable
	}
	spec.Dir = cmp.Or(c.env["HOME"], "~")
	if shell := c.env["SHELL"]; shell != "/bin/sh" {
		spec.Shell = shell
	}
}

// zone returns the zone of the line at hand.
func (c *crontab) zone() string {
	if c.cronTZ == "" && c.Timezone == "" {
		var known bool
		if c.Timezone, known = hostZone("/etc"); known {
			c.notice(c.filename, "schedules are read in this host's time zone, %s; pass --timezone if cron used another", c.Timezone)
		} else {
			c.Timezone = "UTC" // to go on and find the other faults
			c.fault(c.filename, "cannot tell the name of this host's time zone; pass --timezone with the one that cron used, such as Europe/Berlin")
		}
	}
	return cmp.Or(c.cronTZ, c.Timezone)
}
