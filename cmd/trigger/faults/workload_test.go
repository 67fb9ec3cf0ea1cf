package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

const groupLimit = 2

// Backfills and manual runs take slots long past, each its own, so that a mark
// alone shows a slot that started twice.
var (
	backfillFrom = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	manualFrom   = time.Date(2002, 1, 1, 0, 0, 0, 0, time.UTC)
)

// job is a task and what the suite may expect of it.
type job struct {
	task.Spec
	// period is the time between slots, if it has any.
	period time.Duration
	// restless tasks are deleted, paused and rescheduled, so that the suite
	// cannot know their slots. Every other check holds for them.
	restless bool
	// backfill is how many past slots it is asked to run, in place of a schedule.
	backfill int
	// joinsBySlot marks a child of several parents that all have the same slots.
	joinsBySlot bool
}

func (j *job) scheduled() bool { return j.period > 0 && j.backfill == 0 }

// newJob gives a task its work, as a command or as a request to the sink.
func (t *trial) newJob(kind task.Kind, name string, w work, j job) job {
	j.Name, w.Dir, w.Seed = name, t.dir, t.seed
	if j.Group != "" {
		w.Group, w.Limit = j.Group, groupLimit
	}
	if j.period > 0 {
		j.Schedule = fmt.Sprint("@every ", j.period)
	}
	text := string(must(json.Marshal(w)))
	if kind == task.KindHTTP {
		j.HTTP = &task.HTTP{Method: "POST", URL: t.sinkURL, Body: text}
		return j
	}
	// A wrapped command holds none of the run's pipes, and does not replace its shell.
	j.Command = map[string]string{
		plain:        `exec "$FAULTS_PROGRAM"`,
		underTimeout: `timeout 1h "$FAULTS_PROGRAM" >> /dev/null 2>&1 && true`,
		ownGroup:     `"$FAULTS_PROGRAM" >> /dev/null 2>&1 && true`,
	}[w.Wrapper]
	j.Env = map[string]string{"FAULTS_PROGRAM": must(os.Executable()), workVariable: text, "GORACE": "atexit_sleep_ms=0"}
	return j
}

// workload is the mix of tasks that the faults fall on.
func (t *trial) workload(s *plan) (jobs []job) {
	add := func(kind task.Kind, name string, count int, w work, j job) {
		for i := range count {
			jobs = append(jobs, t.newJob(kind, fmt.Sprint(name, "-", i), w, j))
		}
	}
	const (
		request, command = task.KindHTTP, task.KindCommand
		second, ms       = time.Second, time.Millisecond
	)
	type spec = task.Spec
	delay, anyFailure := task.Duration(50*ms), []task.Outcome{task.Failed, task.TimedOut, task.Lost, task.Interrupted}

	add(request, "pulse", s.pulses, work{}, job{period: second})
	add(request, "slow", 2, work{Time: 1300 * ms}, job{period: second})
	add(request, "catch-up", 2, work{},
		job{period: second, Spec: spec{Missed: task.MissedAll, Overlap: task.OverlapQueue}})
	add(request, "punctual", 1, work{}, job{period: second, Spec: spec{MaxLateness: task.Duration(second)}})
	for i := range s.nodes {
		// These also give every node a claim and a record to break each second.
		add(request, "on-"+nodeName(i), 1, work{},
			job{period: second, Spec: spec{RunsOn: map[string]string{"node": nodeName(i)}}})
	}

	// Only the self-kill keeps these from overlapping once their node is swept.
	add(command, "marathon", s.nodes, work{Time: 3 * lease},
		job{period: second, Spec: spec{Jitter: task.Duration(900 * ms)}})
	add(command, "relay", s.nodes, work{Time: 3 * lease}, job{period: second, Spec: spec{Overlap: task.OverlapQueue}})
	add(command, "replaced", 1, work{Time: 3 * second}, job{period: 2 * second, Spec: spec{Overlap: task.OverlapReplace}})
	add(command, "restless", 2, work{Time: lease},
		job{period: second, restless: true, Spec: spec{Overlap: task.OverlapQueue}})

	add(command, "hanging-command", 1, work{HangPercent: 50},
		job{period: 2 * second, Spec: spec{Timeout: task.Duration(second)}})
	add(request, "hanging-request", 1, work{HangPercent: 50},
		job{period: 2 * second, Spec: spec{Timeout: task.Duration(second)}})

	add(command, "grouped-command", 4, work{Time: 900 * ms}, job{period: second, Spec: spec{Group: "commands"}})
	add(request, "grouped-request", 6, work{Time: 300 * ms}, job{period: second, Spec: spec{Group: "requests"}})

	add(command, "flaky-command", 1, work{FailPercent: 50},
		job{period: 3 * second, Spec: spec{Retries: 2, RetryDelay: delay}})
	add(request, "flaky-request", 3, work{FailPercent: 50},
		job{period: 2 * second, Spec: spec{Retries: 2, RetryDelay: delay}})
	add(request, "backfilled", 2, work{Time: 300 * ms, FailPercent: 30}, job{period: second, backfill: s.faults,
		Spec: spec{EndsAt: &manualFrom, Retries: 2, RetryDelay: delay, RetryOn: anyFailure}})
	// This backoff is too long for a slow machine to hide its absence.
	add(request, "hopeless", 1, work{FailPercent: 100}, job{period: second, backfill: 2,
		Spec: spec{EndsAt: &manualFrom, Retries: 1, RetryDelay: task.Duration(4 * second)}})

	add(request, "child", 1, work{Time: 100 * ms, FailPercent: 30},
		job{Spec: spec{After: []string{"flaky-request-0"}, Retries: 1, RetryDelay: delay}})
	add(command, "grandchild", 1, work{}, job{Spec: spec{After: []string{"child-0"}}})
	add(request, "join", 1, work{}, job{Spec: spec{After: []string{"flaky-request-1", "pulse-0"}}})
	add(request, "rescue", 1, work{}, job{Spec: spec{AfterFailure: []string{"flaky-request-2"}}})
	if s.released {
		return jobs
	}

	// The release joins no slots, has no grace, and lets wrapped commands escape.
	add(request, "pair", 1, work{},
		job{joinsBySlot: true, Spec: spec{After: []string{"flaky-request-0", "flaky-request-1"}}})
	add(request, "diamond", 1, work{}, job{joinsBySlot: true, Spec: spec{After: []string{"child-0", "pair-0"}}})
	add(command, "patient", s.nodes, work{Time: 4 * lease}, job{period: second, Spec: withGrace(lease)})
	for _, wrapper := range []string{underTimeout, ownGroup} {
		add(command, "long-"+wrapper, 1, work{Time: 3 * lease, Wrapper: wrapper}, job{period: second})
		add(command, "hanging-"+wrapper, 1, work{HangPercent: 50, Wrapper: wrapper},
			job{period: 3 * second, Spec: spec{Timeout: task.Duration(second)}})
	}
	return jobs
}

func withGrace(grace time.Duration) task.Spec {
	return task.Spec{OutageGrace: new(task.Duration(grace))}
}

func definitions(jobs []job) task.Definitions {
	d := task.Definitions{
		Groups: []task.Group{{Name: "commands", Limit: groupLimit}, {Name: "requests", Limit: groupLimit}},
	}
	for _, j := range jobs {
		d.Tasks = append(d.Tasks, j.Spec)
	}
	return d
}
