package burst

import (
	"context"
	"fmt"
	"time"

	"github.com/tickrun/tickrun/bench/internal/rig"
	"github.com/tickrun/tickrun/bench/internal/stats"
)

// startUp times a new process until it has answered a tick with nothing due.
func (b *bench) startUp(ctx context.Context, t trigger, kind rig.Kind, w work) (sample, error) {
	database, err := b.seededDatabase(ctx, kind, w)
	if err != nil {
		return sample{}, err
	}
	var times []time.Duration
	for range 5 {
		start := time.Now()
		node, err := b.StartNode(ctx, t.path, database.URL, b.env...)
		if err != nil {
			return sample{}, err
		}
		err = tickEmpty(ctx, node)
		times = append(times, time.Since(start))
		node.Stop()
		if err != nil {
			return sample{}, err
		}
	}
	return sample{value: stats.Milliseconds(stats.Median(times))}, nil
}

func (b *bench) emptyTick(ctx context.Context, t trigger, kind rig.Kind, w work) (sample, error) {
	database, err := b.seededDatabase(ctx, kind, w)
	if err != nil {
		return sample{}, err
	}
	node, err := b.StartNode(ctx, t.path, database.URL, b.env...)
	if err != nil {
		return sample{}, err
	}
	defer node.Stop()
	var times []time.Duration
	for range 51 {
		start := time.Now()
		if err := tickEmpty(ctx, node); err != nil {
			return sample{}, err
		}
		times = append(times, time.Since(start))
	}
	return sample{value: stats.Milliseconds(stats.Median(times))}, nil
}

func tickEmpty(ctx context.Context, node *rig.Node) error {
	claimed, err := node.Tick(ctx, 0)
	if claimed > 0 {
		return fmt.Errorf("a tick that should be empty claimed %d runs", claimed)
	}
	return err
}
