package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
)

// The kinds of trouble that scenes cause.
const (
	databaseTrouble = "database"
	silentNode      = "silent_node"
	stuckRun        = "stuck_run"
	stalledLog      = "stalled_log"
	failingTask     = "failing_task"
)

// health is what a node says of the cluster.
type health struct {
	Healthy  bool
	Summary  string
	Troubles []struct{ Kind string }
}

func (m *member) health(ctx context.Context) (h health, err error) {
	reply, err := m.api().GetStatusWithResponse(ctx)
	if err != nil {
		return h, err
	}
	return h, json.Unmarshal(reply.Body, &h)
}

func (h *health) has(kinds ...string) bool {
	return slices.ContainsFunc(h.Troubles, func(t struct{ Kind string }) bool { return slices.Contains(kinds, t.Kind) })
}

func (h *health) allIsWell() bool { return h.Healthy || strings.Contains(h.Summary, "All is well") }

// noticing is how long a fault may go unseen. Half a lease makes a node silent.
func (s *scene) noticing() time.Duration { return s.lease/2 + 5*time.Second }

// awaitHealth waits until the witness says what is wanted.
func (s *scene) awaitHealth(what string, wanted func(*health) bool) {
	var h health
	var err error
	defer func() {
		if s.found.any() {
			s.t.Logf("health last said %+v, with the error %v", h, err)
		}
	}()
	s.await(honestHealth, what, func() bool {
		h, err = s.witness.health(s.t.Context())
		return err == nil && wanted(&h)
	})
}

// awaitAllWell comes before a fault, to show that the fault is what health sees.
func (s *scene) awaitAllWell() { s.awaitHealth("all is well", (*health).allIsWell) }

func (s *scene) awaitEndOf(kind string) {
	s.awaitHealth("health drops "+kind, func(h *health) bool { return !h.has(kind) })
}

// watchHealth keeps asking a node, once it has had time to notice a fault. Each
// answer must be an error, or name one of these kinds of trouble. The fault must
// last until stop returns, which waits for a few answers.
func (s *scene) watchHealth(m *member, noticing time.Duration, kinds ...string) (stop func()) {
	began := time.Now()
	var answers atomic.Int64
	stopAsking := repeat(300*time.Millisecond, func(ctx context.Context) {
		asked := time.Since(began)
		if asked < noticing {
			return
		}
		h, err := m.health(ctx)
		if _, refused := errors.AsType[*api.Problem](err); err != nil && !refused {
			return
		}
		if err == nil && (h.allIsWell() || !h.has(kinds...)) {
			s.found.add(honestHealth, "%s into the fault, %s says %+v, want %s",
				asked.Round(time.Second), m.name, h, kinds)
		}
		if slices.Contains(kinds, databaseTrouble) {
			if _, err := m.api().GetReadyWithResponse(ctx); err == nil {
				s.found.add(honestHealth, "%s into the fault, %s is ready", asked.Round(time.Second), m.name)
			}
		}
		answers.Add(1)
	})
	s.t.Cleanup(stopAsking)
	return func() {
		defer stopAsking()
		s.await(honestHealth, fmt.Sprint(m.name, " answers for its health"), func() bool { return answers.Load() >= 2 })
	}
}
