package faults

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

const (
	fleetPeriod                = 2 * time.Second
	fleetShards, fleetParallel = 3, 3
)

var fleetScripts = []script{
	{name: "fleet", on: allKinds, nodes: 1, lease: 2 * lease,
		args: []string{"--self-tick", "--drain", "1s", "--public-url", publicURL},
		act:  (*scene).changeFleet},
}

// fleet is a scene with tasks that have parts or open runs, on nodes that come and go.
type fleet struct {
	*scene
	remote *remote
	// launched has, by node, a time before it was first seen.
	launched map[string]time.Time
	// absences are the times in which a slot need not wait for a node.
	absences []period
	drained  period
}

// changeFleet has two nodes join, one die, one leave and one drain, each in the middle of runs.
func (s *scene) changeFleet() {
	f := &fleet{scene: s, remote: startRemote(s.trial), launched: map[string]time.Time{}}
	defer f.remote.stop()
	f.remote.admit(s.victim)
	f.addTasks()
	s.evidence.start = s.bound(func(j *job, at *time.Time) { j.StartsAt = at })

	// The first node is alone, so its death meets a run of every part.
	s.await(nothingSticks, "every part is running", func() bool {
		return len(s.starts("held-shards")) >= fleetShards && len(s.starts("parallel")) >= fleetParallel
	})
	export := f.awaitOpen("export")
	second, third := f.grow(), f.grow()
	s.witness = third

	f.die(s.victim)
	f.leave(second)
	f.drain(third)

	s.awaitMore("after-shards", 1)
	s.awaitMore("after-nodes", 1)
	s.awaitMore("after-calls", 1)
	s.expect(grace, f.awaitOpen("export") == export, "%s did not stay open while its node died", export)
	if !s.settle() {
		return
	}
	s.expectOutcome(nothingVanishes, export, task.Succeeded)
	f.remote.await()
	s.readHistory()
	f.check()
}

func (f *fleet) addTasks() {
	scheduled := func(spec task.Spec) job { return job{period: fleetPeriod, Spec: spec} }
	// Such a task loses no slot, however slow the machine is.
	thorough := func(spec task.Spec) task.Spec {
		spec.Missed, spec.Overlap = task.MissedAll, task.OverlapQueue
		return spec
	}
	everyNode, sharded := task.Spec{EveryNode: true}, task.Spec{Shards: fleetShards}
	const short, shardVariable = 300 * time.Millisecond, "TICKRUN_SHARD"

	f.command("nodes", work{Time: short, PartVariable: nodeVariable}, scheduled(thorough(everyNode)))
	f.command("shards", work{Time: short, FailPercent: 10, PartVariable: shardVariable}, scheduled(thorough(sharded)))
	f.command("held-nodes", work{Gated: true, PartVariable: nodeVariable}, scheduled(everyNode))
	f.command("held-shards", work{Gated: true, PartVariable: shardVariable}, scheduled(sharded))
	f.command("parallel", work{Gated: true, Parallel: fleetParallel},
		scheduled(task.Spec{Overlap: task.OverlapAllow, MaxParallel: fleetParallel}))

	f.async("export", work{Gated: true}, scheduled(task.Spec{}))
	f.async("calls", work{Time: short}, scheduled(thorough(task.Spec{})))
	f.async("sharded-calls", work{Time: short}, scheduled(thorough(sharded)))

	for _, parent := range []string{"nodes", "shards", "calls", "sharded-calls"} {
		f.request("after-"+parent, job{Spec: thorough(task.Spec{After: []string{parent}})})
	}
}

func (f *fleet) async(name string, w work, j job) {
	j = f.newJob(task.KindHTTP, name, w, j)
	j.HTTP.URL, j.HTTP.Async = f.remote.URL, true
	if j.Shards > 0 {
		j.HTTP.URL += "/?part=${shard}"
	}
	f.jobs = append(f.jobs, j)
}

func (f *fleet) awaitOpen(name string) (id runID) {
	f.await(nothingSticks, name+" has an open run", func() bool {
		reply, err := f.witness.api().GetTaskWithResponse(f.t.Context(), name)
		if err != nil || reply.JSON200.CurrentRun == nil {
			return false
		}
		id = runID{name, reply.JSON200.CurrentRun.Number}
		return reply.JSON200.CurrentRun.Open
	})
	return id
}

// awaitHeld returns the run that the node is in the middle of.
func (f *fleet) awaitHeld(m *member) (held mark) {
	f.await(nothingSticks, m.name+" runs its part", func() bool {
		starts := f.starts("held-nodes")
		i := slices.IndexFunc(starts, func(start mark) bool { return start.Part == m.name && alive(f.dir, start) })
		if i >= 0 {
			held = starts[i]
		}
		return i >= 0
	})
	return held
}

func (f *fleet) grow() *member {
	launched := time.Now()
	m := f.join()
	f.launched[m.name] = launched
	f.remote.admit(m)
	f.awaitHeld(m)
	f.absences = append(f.absences, period{node: m.name, to: time.Now()})
	return m
}

// die leaves the node dead until the others have taken over what they can.
func (f *fleet) die(m *member) {
	held := f.awaitHeld(m)
	shards, parallel := len(f.starts("held-shards")), len(f.starts("parallel"))
	m.process.Load().Kill()
	f.expectOutcome(nothingVanishes, held.id(), task.Lost)
	f.await(nothingSticks, "the dead node's shards and places are taken over", func() bool {
		return len(f.starts("held-shards")) > shards && len(f.starts("parallel")) > parallel
	})
	f.start(m)
	f.awaitHeld(m)
}

// leave keeps the node away until a slot has done without it.
func (f *fleet) leave(m *member) {
	f.awaitHeld(m)
	left := time.Now()
	m.signal(syscall.SIGTERM)
	f.await(nothingSticks, m.name+" exits after SIGTERM", m.process.Load().Exited)
	f.awaitSlotWithout(m)
	f.start(m)
	f.awaitHeld(m)
	f.absences = append(f.absences, period{m.name, left, time.Now()})
}

// drain resumes the node once a slot has done without it.
func (f *fleet) drain(m *member) {
	f.awaitHeld(m)
	asked := time.Now()
	f.insist("drain "+m.name, func(ctx context.Context) error {
		_, err := f.victim.api().DrainNodeWithResponse(ctx, m.name)
		return err
	})
	f.drained = period{node: m.name, from: time.Now()}
	f.awaitSlotWithout(m)
	f.drained.to = time.Now()
	f.insist("resume "+m.name, func(ctx context.Context) error {
		_, err := f.victim.api().ResumeNodeWithResponse(ctx, m.name)
		return err
	})
	f.absences = append(f.absences, period{m.name, asked, time.Now()})
}

func (f *fleet) awaitSlotWithout(m *member) {
	gone := time.Now()
	f.await(nothingSticks, "a slot ends without "+m.name, func() bool {
		return slices.ContainsFunc(f.starts("after-nodes"), func(child mark) bool { return child.Slot.After(gone) })
	})
}
