package wide

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/tickrun/tickrun/bench/internal/rig"
	"github.com/tickrun/tickrun/pkg/task"
)

// What probes look for in a fleet of any size. Its last task is the rare one,
// so that no search ends early by luck.
const (
	commonWord, rareWord   = "report", "zeppelin"
	commonTag, rareTag     = "team-3", "legacy"
	commonGroup, rareGroup = "warehouse", "vault"
	channel                = "ops"
)

var (
	subjects = []string{"billing", "backup", "search", "mail", "orders", "images", "ledger"}
	verbs    = []string{commonWord, "sync", "cleanup", "export", "refresh"}
	zones    = []string{
		"", "", "Europe/Berlin", "America/New_York", "Asia/Shanghai", "Asia/Kolkata", "Australia/Lord_Howe",
	}
	// M and H stand for a task's own minute and hour.
	schedules = []string{
		"M H * * *", "M H * * *", "M H * * *", "M H * * 1-5", "M H * * 0", "M H 1 * *", "M H 1,15 * *",
		"M */6 * * *", "M 9-17 * * 1-5", "M * * * *", "30 M H * * *",
	}
)

func taskName(index int) string {
	return fmt.Sprintf("%s-%s-%d", subjects[index%len(subjects)], verbs[index%len(verbs)], index)
}

// fleet gives the same varied tasks every time. Whichever a tick runs only
// call the sink or do nothing.
func fleet(tasks int, sink *rig.Sink) task.Definitions {
	random, specs := rand.New(rand.NewPCG(1, 2)), make([]task.Spec, tasks)
	for i := range specs {
		clock := strings.NewReplacer("M", fmt.Sprint(random.IntN(60)), "H", fmt.Sprint(random.IntN(24)))
		spec := task.Spec{
			Name: taskName(i), Tags: []string{fmt.Sprint("team-", i%10), subjects[i%len(subjects)]},
			Schedule: clock.Replace(schedules[random.IntN(len(schedules))]), Timezone: zones[random.IntN(len(zones))],
			Timeout: task.Duration(time.Duration(1+random.IntN(30)) * time.Minute), Retries: random.IntN(3),
			Description: strings.Repeat("Keeps things in order. ", random.IntN(4)) + "Ask the team first.",
		}
		switch i % 3 {
		case 0:
			spec.Command = fmt.Sprintf("true --tenant %d >/dev/null", i)
			spec.Env = map[string]string{"REGION": "north", "TENANT": fmt.Sprint(i)}
		case 1:
			spec.HTTP = &task.HTTP{URL: sink.Target(0) + spec.Name}
		default:
			spec.HTTP = &task.HTTP{
				Method: http.MethodPost, URL: sink.Target(0) + spec.Name,
				Headers: map[string]string{"Content-Type": "application/json"},
				Body:    fmt.Sprintf(`{"tenant": %d, "filter": %q}`, i, strings.Repeat("x", int(random.ExpFloat64()*200))),
			}
		}
		switch i % 100 {
		case 11, 61:
			spec.Group = commonGroup
		case 21:
			spec.Enabled = new(false)
		case 31:
			spec.Schedule, spec.Timezone, spec.After = "", "", []string{taskName(i - 1)}
		case 41, 42, 43:
			spec.Jitter = task.Duration(time.Minute)
		}
		if isStranded(i) {
			spec.RunsOn = map[string]string{"site": "closed"}
		}
		specs[i] = spec
	}
	rare := &specs[tasks-1]
	rare.Name, rare.Tags, rare.Group = rareWord, []string{rareTag}, rareGroup
	return task.Definitions{
		Tasks:    specs,
		Groups:   []task.Group{{Name: commonGroup, Limit: 20}, {Name: rareGroup, Limit: 1}},
		Channels: []task.Channel{{Name: channel, Type: "webhook", URL: sink.Target(0) + channel}},
	}
}

// isStranded picks tasks that no node can run, and that are therefore overdue.
func isStranded(index int) bool { return index%500 == 55 }

// disturb leaves some tasks paused, running and overdue. Their history has others failing.
func disturb(index int, t *task.Task, now task.Time) {
	switch {
	case index%50 == 14:
		t.Pause(now, task.Never, "operator", "waiting for a fix")
	case isStranded(index):
		t.State.NextSlot = now.Add(-time.Hour)
	case index%200 == 25:
		t.State.Queue = []task.Start{{Slot: now, Due: now, Attempt: 1, Cause: task.ByHand}}
	}
}
