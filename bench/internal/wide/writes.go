package wide

import (
	"fmt"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
)

// actions take tasks and tokens of their own through their whole lives.
func (s *session) actions() []cycle {
	request := func(line, body string) probe { return s.request(quick, line, body) }
	command := func(args string) probe { return s.command(quick, args) }
	prompt, endless := s.Sink.Target(0)+"probe", s.Sink.Target(time.Hour)+"probe"
	spec := func(url string) string {
		return fmt.Sprintf(`{"name": "by-api", "schedule": "0 3 * * *", "http": {"url": %q}}`, url)
	}
	named := func(name string, p probe) probe {
		p.name = name
		return p
	}
	return []cycle{
		{
			request("POST /v1/tasks", spec(prompt)),
			request("POST /v1/tasks/by-api/pause", "{}"),
			request("POST /v1/tasks/by-api/resume", ""),
			request("POST /v1/tasks/by-api/run", ""),
			request("POST /v1/tasks/by-api/backfill", fmt.Sprintf(`{"from": %q, "to": %q}`, daysAgo(30), daysAgo(1))),
			request("DELETE /v1/tasks/by-api/backfill", ""),
			request("PUT /v1/tasks/by-api", spec(endless)),
			request("POST /v1/tasks/by-api/run?wait=false", ""),
			s.await("by-api", true),
			request("POST /v1/tasks/by-api/cancel", ""),
			s.await("by-api", false),
			request("POST /v1/apply", `{"tasks": [`+spec(prompt)+`]}`).noting("one task"),
			request("DELETE /v1/tasks/by-api", ""),
		},
		{
			named("taskctl add by-hand", command("add by-hand --schedule @daily --url "+prompt)),
			command("pause by-hand"),
			command("resume by-hand"),
			command("run by-hand"),
			command("backfill by-hand --from 30d --to 1d --yes"),
			command("cancel by-hand --backfill"),
			named("taskctl edit by-hand", command("edit by-hand --url "+endless)),
			command("run by-hand --no-wait"),
			s.await("by-hand", true),
			command("cancel by-hand"),
			s.await("by-hand", false),
			command("rm by-hand --yes"),
		},
		{request("POST /v1/tokens", `{"name": "by-api", "role": "read"}`), request("DELETE /v1/tokens/by-api", "")},
		{command("token create by-hand --role read"), command("token revoke by-hand")},
		{request("POST /v1/sign-in-codes", "")},
		{request("POST /v1/channels/"+channel+"/test", "")},
		{command("channel test " + channel)},
	}
}

// await waits until a task is running, or no longer is.
func (s *session) await(name string, running bool) probe {
	return probe{do: func() error {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			var t api.Task
			if err := s.get("/v1/tasks/"+name, &t); err != nil || (t.Status == api.TaskStatusRunning) == running {
				return err
			}
		}
		return fmt.Errorf("gave up waiting until task %s has running: %t", name, running)
	}}
}

func (s *session) bulkActions() []cycle {
	pauseAndResume := func(goal limit, selection, note string) cycle {
		return cycle{
			s.request(goal, "POST /v1/pause", selection).noting(note),
			s.request(goal, "POST /v1/resume", selection).noting(note),
		}
	}
	return []cycle{
		pauseAndResume(quick, `{"tag": "`+rareTag+`"}`, "a rare tag"),
		pauseAndResume(none, `{"tag": "`+commonTag+`"}`, "a tenth of the tasks"),
		pauseAndResume(none, `{"all": true}`, "all"),
		{s.command(none, "pause --tag "+commonTag), s.command(none, "resume --tag "+commonTag)},
	}
}

// ticks come last, since the first runs all that came due meanwhile.
func (s *session) ticks() []cycle {
	tick := s.request(quick, "POST /tick?window=0s", "")
	sweeps := alone(
		s.request(quick, "POST /sweep", ""),
		s.request(quick, "POST /sweep?older_than=1s", ""),
		s.command(quick, "sweep"),
	)
	return append(sweeps, cycle{tick.untimed(), tick, s.command(quick, "tick --window 0s")})
}
