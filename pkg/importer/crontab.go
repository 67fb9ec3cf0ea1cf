package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
)

// maxCopiedSize bounds the variables, which are copied into every later task.
// No task file could hold more.
const maxCopiedSize = 64 << 20

// CrontabOptions are the choices of a crontab import. All are optional.
type CrontabOptions struct {
	Cron      Cron      // by default this host's
	Format    Format    // by default what the file's path implies
	Timezone  string    // of lines under no CRON_TZ; by default this host's
	User      string    // whose crontab it is, in the user format
	Node      string    // the only node that may run the tasks
	EveryNode bool      // each node runs every slot
	StartsAt  time.Time // the cut-over: no earlier slot runs
}

// A crontab is an import in progress, with the variables set so far.
type crontab struct {
	CrontabOptions
	dialect
	report
	filename string
	guessed  bool // nobody named the cron, and this host has none

	env      map[string]string
	lineZone string // from CRON_TZ
	tzPlace  string // where TZ was set, until a job has been checked against it
	copied   int
	told     map[string]bool
	locks    map[string]string // the place of the first job under each lock file
}

// Crontab imports a crontab. The filename places notices and may imply the
// format. If any line is broken the error is Faults, naming each.
func Crontab(filename string, data []byte, options CrontabOptions) (Result, error) {
	return importCrontab("/", filename, data, options)
}

// importCrontab takes the default cron from the system under root.
func importCrontab(root, filename string, data []byte, options CrontabOptions) (Result, error) {
	if options.Node != "" && options.EveryNode {
		return Result{}, errors.New("the tasks run on one node or on every node; pass --node or --every-node, not both")
	}
	if err := checkOptions(newSpec(options.User, options.Node), options.Timezone, options.StartsAt); err != nil {
		return Result{}, err
	}
	text, err := decode(data)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", filename, err)
	}
	c := &crontab{
		CrontabOptions: options,
		filename:       filename,
		env:            map[string]string{},
		told:           map[string]bool{},
		locks:          map[string]string{},
	}
	if err := c.chooseCron(root); err != nil {
		return Result{}, err
	}
	if err := c.chooseFormat(text); err != nil {
		return Result{}, err
	}
	if err := c.read(text); err != nil {
		return Result{}, err
	}
	c.conclude(text)
	return c.result()
}

func (c *crontab) chooseCron(root string) error {
	const others = "if another ran them, pass --cron with debian, cronie, busybox or supercronic"
	if c.Cron == "" {
		cron, installed := hostCron(root)
		c.Cron, c.guessed = cron, !installed
		if installed {
			c.notice(c.filename, "lines are read as by this host's cron, which is %s; %s", dialects[cron].title, others)
		} else {
			c.notice(c.filename, "this host has no known cron, so lines are read as by %s; %s", dialects[cron].title, others)
		}
	}
	c.dialect = dialects[c.Cron]
	if c.title == "" {
		return fmt.Errorf("unknown cron %q; pass --cron with debian, cronie, busybox or supercronic", c.Cron)
	}
	return nil
}

func (c *crontab) place(line line) string { return fmt.Sprintf("%s:%d", c.filename, line.number) }

func (c *crontab) read(text string) error {
	// Supercronic gives every job the variables of the whole file.
	variablesFirst := c.Cron == CronSupercronic
	if variablesFirst {
		for line := range lines(text, c.Cron) {
			if name, value, ok := cutVariable(line.text); ok && len(c.faults) <= task.MaxTasks {
				c.setVariable(c.place(line), name, value)
			}
		}
	}
	for line := range lines(text, c.Cron) {
		place := c.place(line)
		name, value, isVariable := cutVariable(line.text)
		switch {
		case !isVariable:
			if err := c.addJob(place, line); err != nil {
				c.fault(place, "%v", err)
			}
		case !variablesFirst:
			c.setVariable(place, name, value)
		}
		if len(c.Tasks)+len(c.faults) > task.MaxTasks || c.copied > maxCopiedSize {
			return fmt.Errorf("%s: the crontab outgrows one task file (%d tasks, %d MiB); split it",
				place, task.MaxTasks, maxCopiedSize>>20)
		}
	}
	return nil
}

// conclude tells what holds for all of the tasks.
func (c *crontab) conclude(text string) {
	if len(c.Tasks) == 0 {
		c.notice(c.filename, "found no job to import")
		return
	}
	lastLine := strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
	if c.vixie && lastLine != "" && lastLine[0] != '#' {
		c.notice(c.filename, "the last line has no newline, for which cron may ignore it or the whole file; "+
			"check that these jobs ran")
	}
	if c.Node == "" && !c.EveryNode {
		c.notice(c.filename, "each slot runs once, on any one node; pass --node NAME if the jobs need this host, "+
			"or --every-node if each server has this crontab and must run it")
	}
	if c.vixie {
		c.notice(c.filename, "unlike cron, a task skips a slot while its last run is still going, "+
			"unless it has overlap: allow")
	}
	c.notice(c.filename, "unlike cron, a task stops a run after its timeout of %s", Timeout)
}

// noticeOnce tells something that is true of many lines.
func (c *crontab) noticeOnce(message string) {
	if !c.told[message] {
		c.told[message] = true
		c.notice(c.filename, "%s", message)
	}
}

func (c *crontab) addJob(place string, line line) error {
	j, err := parseJob(line.text, c.Format, c.Cron)
	if err != nil {
		return err
	}
	if strings.EqualFold(j.schedule, "@reboot") {
		c.notice(place, "@reboot is not imported, as a task belongs to no one machine's start; "+
			"keep this line in cron, or make it a systemd unit")
		return nil
	}
	spec := newSpec(cmp.Or(j.user, c.User), c.Node)
	spec.Name = jobName(j, spec.User, c.Node)
	spec.Description = line.comment
	spec.EveryNode = c.EveryNode
	if err := c.setTimes(place, &spec, j.schedule); err != nil {
		return err
	}
	if c.Cron == CronBusyBox && !strings.HasPrefix(j.schedule, "@") && strings.Contains(j.command, "#") {
		j.command, _, _ = strings.Cut(j.command, "#")
		c.notice(place, "BusyBox ends the line at its first #, even within quotes, and so does the task's command")
	}
	c.setCommand(place, &spec, j.command)
	c.setEnvironment(&spec)
	if spec.User == "" {
		c.noticeOnce("the tasks run as the node's own user; if the crontab is another's, pass --user NAME")
	}
	c.add(place, spec, c.adapt)
	return nil
}

func (c *crontab) setTimes(place string, spec *task.Spec, written string) error {
	zone := c.zone()
	expr := translateSchedule(written, c.Cron)
	_, err := schedule.Parse(expr, zone)
	if errors.Is(err, schedule.ErrNeverFires) {
		c.notice(place, "%q never fires, so the task has no schedule and runs only by hand", written)
		return nil
	}
	if err != nil {
		return err
	}
	if expr != written {
		c.notice(place, "%q is rewritten as %q, to keep the times that %s gave it", written, expr, c.title)
	}
	if c.Cron == CronBusyBox && sundayAsSeven.MatchString(written) {
		c.notice(place, "BusyBox knows no day of week 7 and may have run this job every day; the task takes 7 as Sunday")
	}
	setSchedule(spec, expr, zone, c.StartsAt)
	spec.Missed = task.MissedSkip // cron never makes up for a time that it was down for
	c.checkTZ(zone)
	return nil
}

// setEnvironment gives the task the variables, shell and folder that cron would.
func (c *crontab) setEnvironment(spec *task.Spec) {
	const bytesAroundVariable = 10
	spec.Env = maps.Clone(c.env)
	if _, set := spec.Env["PATH"]; !set && c.path != "" {
		spec.Env["PATH"] = c.path
		c.noticeOnce("jobs under no PATH line get cron's default, " + c.path +
			"; change it if your cron was set up with another")
	}
	if !c.vixie {
		c.noticeOnce("the jobs had the environment of " + c.title + ", and now have the node's; " +
			"give the node the variables that they need, PATH included")
	}
	for name, value := range spec.Env {
		c.copied += len(name) + len(value) + bytesAroundVariable
	}
	if c.Cron == CronSupercronic {
		c.noticeOnce("the jobs started in supercronic's folder, and now start in the node's; set dir if that is another")
	} else {
		spec.Dir = cmp.Or(c.env["HOME"], "~")
	}
	if shell := c.env["SHELL"]; shell != "/bin/sh" {
		spec.Shell = shell
	}
}

// zone returns the zone of the line at hand.
func (c *crontab) zone() string {
	if c.lineZone != "" || c.Timezone != "" {
		return cmp.Or(c.lineZone, c.Timezone)
	}
	zone, known := hostZone("/etc")
	if known {
		c.notice(c.filename, "schedules are read in this host's time zone, %s; pass --timezone if cron used another", zone)
	} else {
		c.fault(c.filename, "cannot tell the name of this host's time zone; "+
			"pass --timezone with the one that cron used, such as Europe/Berlin")
	}
	c.Timezone = cmp.Or(zone, "UTC") // to go on and find the other faults
	return c.Timezone
}
