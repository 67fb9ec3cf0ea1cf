package faults

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

// released returns the old program. It builds the new one too, or that would
// hold up the upgrade.
func released(t *testing.T, kind string, buildFlags []string) string {
	nodes.Build(t, "trigger", buildFlags...)
	return nodes.BuildReleased(t, kind)
}

// upgrade replaces the nodes one at a time. The last is forgotten for a while:
// it is still ticked, and asked to make changes.
func (s *storm) upgrade() {
	await(patience, func() bool { return s.alarmed() || s.requests.Load() >= int64(s.plan.requests) })
	var upgraded time.Time
	for i, m := range s.members {
		last := i == len(s.members)-1
		if last {
			s.tempt(m, s.jobs[0].Spec)
			time.Sleep(2 * lease)
			s.evidence.shutOut = period{m.name, upgraded, time.Now()}
		}
		s.deal(fault{name: "upgrade of a node", inflict: (*blow).replace}, &blow{storm: s, victim: m})
		if i == 0 {
			upgraded = time.Now()
		}
		time.Sleep(lease)
	}
}

func (b *blow) replace() bool {
	b.victim.options.Program = ""
	began := time.Now()
	replaced := b.terminate(1)
	b.t.Logf("%s drained in %s, and the new program listened %s later", b.victim.name,
		b.victim.started.Sub(began).Round(100*time.Millisecond),
		time.Since(b.victim.started).Round(100*time.Millisecond))
	return replaced
}

// tempt asks an old node for every kind of change to a task.
func (t *trial) tempt(old *member, spec task.Spec) {
	ctx, node := t.t.Context(), old.api()
	expectRefusal := func(_ any, err error) {
		if err == nil {
			t.found.add(harmlessUpgrade, "%s changed %s after the upgrade", old.name, spec.Name)
		}
	}
	spec.Description = "by an old node"
	expectRefusal(node.ApplyWithResponse(ctx, nil, task.Definitions{Tasks: []task.Spec{spec}}))
	expectRefusal(node.RunTaskWithResponse(ctx, spec.Name, &api.RunTaskParams{Wait: new(false)}))
	expectRefusal(node.PauseTaskWithResponse(ctx, spec.Name, api.PauseRequest{}))
	expectRefusal(node.DeleteTaskWithResponse(ctx, spec.Name, nil))
}

// period is a time in which a node must start nothing.
type period struct {
	node     string
	from, to time.Time
}

func checkUpgrade(found *findings, e *evidence) {
	for _, runs := range e.history {
		for _, r := range runs {
			id, shut := runID{r.Task, r.Number}, e.shutOut
			if r.Outcome == task.Lost || r.Outcome == task.Interrupted {
				found.add(harmlessUpgrade, "%s is %s: %s", id, r.Outcome, r.Error)
			}
			if r.Node == shut.node && r.StartedAt.After(shut.from) && r.StartedAt.Before(shut.to) {
				found.add(harmlessUpgrade, "%s started on an old node after the upgrade", id)
			}
		}
	}
}

var upgradeScripts = []script{
	{name: "upgrade beside a run", on: allKinds, nodes: 1, lease: 10 * lease, args: selfTick, released: true,
		act: (*scene).upgradeBeside},
}

// upgradeBeside starts a new node while an old one has a run, and leaves the old one running.
func (s *scene) upgradeBeside() {
	s.command("backup", work{Gated: true}, job{})
	s.request("child", job{Spec: task.Spec{After: []string{"backup"}}})
	s.request("pulse", job{period: time.Second})
	s.define()
	old, backup := s.victim, s.runByHand("backup")
	s.awaitAllWell()

	fresh := &member{name: "new", options: old.options}
	fresh.options.Program = ""
	fresh.options.Args = append([]string{"--node", fresh.name}, old.options.Args[2:]...)
	node := nodes.Launch(s.t, fresh.options)
	s.await(harmlessUpgrade, "the new node says why it waits", func() bool {
		s.expect(harmlessUpgrade, loggedURL(node, "listening") == "", "the new node did not wait for the old one's run")
		return loggedURL(node, "waiting to start") != ""
	})
	node.API = must(api.Connect(loggedURL(node, "waiting to start"), api.Credentials{Token: nodes.Token}))
	fresh.process.Store(&process{node, must(os.FindProcess(node.PID()))})
	s.members, s.witness = append(s.members, fresh), fresh
	s.watchHealth(fresh, 0, databaseTrouble)()

	s.release(backup.id())
	node.AwaitListening()
	upgraded := time.Now()
	stopWatching := s.watchHealth(old, 0) // whatever it could say would be out of date
	s.expectOutcome(harmlessUpgrade, backup.id(), task.Succeeded)
	s.expectChild("child", backup)
	s.tempt(old, s.jobs[2].Spec)
	s.awaitMore("pulse", 4)
	stopWatching()
	s.evidence.shutOut = period{old.name, upgraded, time.Now()}
	s.readHistory()
	checkUpgrade(&s.found, &s.evidence)

	old.signal(syscall.SIGTERM)
	s.await(nothingSticks, "the old node exits", old.process.Load().Exited)
	s.awaitAllWell()
}

// loggedURL returns the address in a node's first such message, if there is one.
func loggedURL(node *nodes.Node, message string) string {
	for line := range strings.Lines(node.Log()) {
		var entry struct{ Msg, URL string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == message {
			return entry.URL
		}
	}
	return ""
}
