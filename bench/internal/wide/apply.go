package wide

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tickrun/tickrun/bench/internal/rig"
	"github.com/tickrun/tickrun/bench/internal/stats"
	"github.com/tickrun/tickrun/pkg/manifest"
	"github.com/tickrun/tickrun/pkg/task"
)

// growth is how many times as long ten times the tasks may take.
const growth = 12

// applyMemory is the most MiB that an apply may take, in the node and in taskctl each: 1 GB.
const applyMemory = 1e9 / (1 << 20)

// applyWay gives a step that prepares an apply, and the probe that times it.
type applyWay func(s *session, filename string, definitions func() task.Definitions) cycle

func (b *bench) probeApply(ctx context.Context, kind rig.Kind) error {
	for _, way := range []applyWay{(*session).applyByAPI, (*session).applyByCommand} {
		some := b.timeApplies(ctx, kind, 10_000/b.shrink, way)
		many := b.timeApplies(ctx, kind, 100_000/b.shrink, way)
		for _, r := range many {
			r.limit = none
			if i := slices.IndexFunc(some, func(s *result) bool { return s.name == r.name && s.err == nil }); i >= 0 {
				r.limit = growth * stats.Median(some[i].times)
			}
		}
		b.results = slices.Concat(b.results, some, many)
	}
	return ctx.Err()
}

// timeApplies gives each round an empty database.
func (b *bench) timeApplies(ctx context.Context, kind rig.Kind, tasks int, way applyWay) []*result {
	s := &session{bench: b, ctx: ctx, tasks: tasks}
	original := func() task.Definitions { return fleet(tasks, b.Sink) }
	changed := func() task.Definitions {
		d := original()
		for i := range d.Tasks {
			d.Tasks[i].Retries++
		}
		return d
	}
	tidy := func() {
		if s.node != nil {
			s.close()
			s.node = nil
		}
	}
	defer tidy()
	fresh := probe{do: func() error {
		tidy()
		database, err := b.NewDatabase(kind)
		if err != nil {
			return err
		}
		return s.open(database)
	}}
	first, second := way(s, "tasks.yaml", original), way(s, "changed.yaml", changed)
	c := cycle{
		fresh, first[0], second[0],
		first[1].noting("create"), first[1].noting("unchanged"), second[1].noting("all changed"),
	}
	if !slices.ContainsFunc(c, b.wants) {
		return nil
	}
	results := s.repeat(c, kind)
	if err := s.checkMemory(); err != nil {
		results = append(results, &result{probe: probe{name: "an apply's memory"}, database: kind, tasks: tasks, err: err})
	}
	return results
}

func (s *session) checkMemory() error {
	if s.node == nil {
		return nil // it never started, which is reported already
	}
	node, err := s.node.PeakMemory()
	if err != nil {
		return err
	}
	peaks := fmt.Sprintf("the node peaked at %.0f MiB", node)
	if s.commandMemory > 0 {
		peaks += fmt.Sprintf(", and taskctl at %.0f MiB", s.commandMemory)
	}
	if max(node, s.commandMemory) > applyMemory {
		return fmt.Errorf("%s; want at most %.0f MiB", peaks, applyMemory)
	}
	log.Printf("applying %d tasks on %s, %s", s.tasks, s.database.Kind, peaks)
	return nil
}

func (s *session) applyByAPI(_ string, definitions func() task.Definitions) cycle {
	var body []byte
	encode := sync.OnceValue(func() (err error) {
		body, err = json.Marshal(definitions())
		return err
	})
	return cycle{{do: encode}, {"POST /v1/apply", applyLimit, func() error {
		_, err := s.send("POST /v1/apply", jsonType, body)
		return err
	}}}
}

func (s *session) applyByCommand(name string, definitions func() task.Definitions) cycle {
	write := s.file(name, func() ([]byte, error) { return manifest.Marshal(definitions()) })
	return cycle{write, s.command(applyLimit, "apply -f "+name)}
}

// file is a step that writes a file where taskctl runs, once.
func (s *session) file(name string, content func() ([]byte, error)) probe {
	return probe{do: sync.OnceValue(func() error {
		data, err := content()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return os.WriteFile(filepath.Join(s.Dir, name), data, 0o600)
	})}
}
