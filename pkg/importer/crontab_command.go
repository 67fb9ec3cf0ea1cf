package importer

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tickrun/tickrun/pkg/task"
)

// setCommand gives the task the command and input that the cron made of a job's text.
func (c *crontab) setCommand(place string, spec *task.Spec, text string) {
	if !c.vixie {
		spec.Command = trimCommand(text)
		return
	}
	command, input, cut := splitInput(text)
	spec.Command, spec.Stdin = command, input
	if cut {
		c.notice(place, `cron ends the command at the bare %% and makes the rest its input, and so does the task; `+
			`if a percent sign was meant, write \%%`)
	}
	if c.Cron == CronDebian && strings.Contains(command, `\\`) {
		spec.Command = strings.ReplaceAll(command, `\\`, `\`)
		c.notice(place, `Debian's cron gives the shell one backslash for each \\, so the task's command has one`)
	}
}

// adapt reads a task's command, and sets what makes it behave as it did under cron.
func (c *crontab) adapt(place string, spec *task.Spec) error {
	if strings.ContainsAny(spec.Command, "\u00a0\u3000\u200b\x1b") {
		c.notice(place, "the command holds an unusual space or a terminal code, "+
			"which the shell takes as part of a word; retype it if it was pasted")
	}
	if shell := path.Base(cmp.Or(spec.Shell, "sh")); !shells[shell] {
		c.noticeOnce(fmt.Sprintf("commands for %s are not read; check whether any needs "+
			"overlap, succeed_on, no_work_on or background", task.Quote(shell)))
		return nil
	}
	s, err := c.readCommand(place, spec)
	if s == nil {
		return err
	}
	if !c.adaptToScheduler(place, spec, s) {
		c.leaveDaemons(place, spec, s)
	}
	c.allowQuietExits(place, spec, s.quietExits())
	c.checkLock(place, s)
	if c.Cron == CronDebian && spec.Shell == "" && s.hasBashRedirect() {
		c.notice(place, "Debian's sh reads &> as & and then >, so the job's failures go unseen; write >FILE 2>&1")
	}
	return nil
}

// readCommand parses a task's command. One with a syntax error gives a notice and no script.
func (r *report) readCommand(place string, spec *task.Spec) (*script, error) {
	s, err := parseScript(spec.Command, 0)
	if errors.Is(err, errTooDeep) {
		return nil, err
	}
	if err != nil {
		// The parser's own words may quote the command, and so a password.
		where := ""
		if broken, ok := errors.AsType[syntax.ParseError](err); ok {
			where = fmt.Sprintf(" near its byte %d", broken.Pos.Offset()+1)
		}
		r.notice(place, "the command seems to have a shell syntax error%s; check that this job ever worked", where)
		return nil, nil
	}
	return s, nil
}

func (r *report) leaveDaemons(place string, spec *task.Spec, s *script) {
	if s.detaches() {
		spec.Background = task.BackgroundLeave
		r.notice(place, "the command seems to start a daemon, so the task has background: leave, "+
			"and what it leaves behind lives on; take that out to have a run wait for it")
	}
}

// schedulers are the arguments that make a framework start whichever of its own jobs are due this minute.
var schedulers = []string{
	"schedule:run",                                               // Laravel, Crunz, Flarum
	"cron:run",                                                   // Magento 2, Symfony bundles
	"tasks:run",                                                  // CodeIgniter
	"schedule/run", "scheduler/run", "cron/run", "crontab/index", // Yii
	"runcrons",  // Django
	"--due-now", // WordPress
	"wp-cron.php", "jobby.php",
	"cron.php", // Moodle, Magento 1, Nextcloud
}

// scheduler returns the word that shows the call to be a framework's scheduler, or "".
func (c *call) scheduler() string {
	if mentioners[c.program] || c.script != nil {
		return ""
	}
	for _, word := range append([]string{c.program}, c.args...) {
		word, _, _ = strings.Cut(word, "?")
		if strings.HasSuffix(word, ".php") {
			word = path.Base(word)
		}
		if slices.Contains(schedulers, word) {
			return word
		}
	}
	return ""
}

func holdsLock(c *call) bool { return c.lock != "" }

// adaptToScheduler reports whether the command is a framework's scheduler. A slot
// that such a task skipped would take with it every job that was due in that minute.
func (c *crontab) adaptToScheduler(place string, spec *task.Spec, s *script) bool {
	found := s.find(func(c *call) bool { return c.scheduler() != "" })
	if found == nil {
		return false
	}
	spec.Background = task.BackgroundLeave
	word := found.scheduler()
	switch {
	case s.find(holdsLock) != nil:
		c.notice(place, "%s starts jobs of its own, so the task has background: leave; its flock skips the minutes "+
			"of a long job, as it did before; to run those too, remove it and set overlap: allow", word)
	case spec.EveryNode:
		c.notice(place, "%s starts jobs of its own, and a long one makes the task lose later minutes, as every_node "+
			"rules out overlap: allow; import this line without --every-node, or once for each --node", word)
	default:
		spec.Overlap = task.OverlapAllow
		c.notice(place, "%s starts jobs of its own, so the task has overlap: allow and background: leave, "+
			"and a long job holds up no later minute", word)
	}
	return true
}

func (c *crontab) allowQuietExits(place string, spec *task.Spec, exits quietExits) {
	if exits.filtered {
		spec.SucceedOn = []int{0, 1}
		exits.unmet = slices.DeleteFunc(exits.unmet, func(code int) bool { return code == 1 })
		c.notice(place, "grep exits with 1 when it prints nothing, so the task has succeed_on: [0, 1]; "+
			"a failure before the grep goes unseen, so remove a grep that only kept mail short")
	}
	if len(exits.unmet) > 0 {
		spec.NoWorkOn = exits.unmet
		c.notice(place, "the command exits with an error when it finds nothing to do, so the task has no_work_on: [%s]; "+
			"that also hides a failure with the same code, which if TEST; then JOB; fi would not", list(exits.unmet, ", "))
	}
}

// checkLock tells of jobs that take turns through one lock. Nothing tells the loser's exit code from a failure.
func (c *crontab) checkLock(place string, s *script) {
	locking := s.find(holdsLock)
	if locking == nil || locking.lockExit != 1 {
		return
	}
	first, shared := c.locks[locking.lock]
	if !shared {
		c.locks[locking.lock] = place
		return
	}
	c.notice(place, "the job shares its lock with %s, and a run that finds it taken fails; "+
		"give flock -E 75 and the tasks no_work_on: [75], or put them in one group", first)
}
