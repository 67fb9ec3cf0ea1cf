package wide

import (
	"context"
	"encoding/json"
	"fmt"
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

func (b *bench) probeApply(ctx context.Context, kind rig.Kind) error {
	for _, way := range []func(*session, string, func() task.Definitions) cycle{(*session).applyByAPI, (*session).applyByCommand} {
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
func (b *bench) timeApplies(ctx context.Context, kind rig.Kind, tasks int, way func(*session, string, func() task.Definitions) cycle) []*result {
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
	c := cycle{fresh, first[0], second[0], first[1].noting("create"), first[1].noting("unchanged"), second[1].noting("all changed")}
	if !slices.ContainsFunc(c, b.wants) {
		return nil
	}
	return s.repeat(c, kind)
}

// applyByAPI and applyByCommand give a step that prepares, and the probe.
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
	return cycle{s.file(name, func() ([]byte, error) { return manifest.Marshal(definitions()) }), s.command(applyLimit, "apply -f "+name)}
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
