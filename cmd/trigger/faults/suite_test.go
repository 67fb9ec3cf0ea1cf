package faults

import (
	"flag"
	"math/rand/v2"
	"os"
	"sync"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

var (
	long    = flag.Bool("long", false, "run TestLong, and assert on timings")
	mutants = flag.Bool("mutants", false, "run TestMutants")
	seed    = flag.Uint64("seed", rand.Uint64N(1e9), "the seed of the faults and of the tasks' failures")
)

func TestMain(m *testing.M) {
	workIfAsked()
	os.Exit(m.Run())
}

func TestShort(t *testing.T) {
	// A storm mostly sleeps, and t.Parallel would allow only one for each core.
	var storms sync.WaitGroup
	for _, kind := range []string{sqlite, postgres, mysql} {
		storms.Go(func() {
			t.Run(kind, func(t *testing.T) {
				runStorm(t, kind, scale{nodes: 3, pulses: 10, requests: 100, faults: 12, atOnce: 2}, *seed).report()
			})
		})
	}
	storms.Wait()
}

func TestLong(t *testing.T) {
	if !*long {
		t.Skip("takes some minutes; pass -long")
	}
	for _, kind := range []string{postgres, mysql} {
		t.Run(kind+"/storm", func(t *testing.T) {
			runStorm(t, kind, scale{nodes: 5, pulses: 800, requests: 100_000, faults: 200, atOnce: 3}, *seed).report()
		})
		t.Run(kind+"/stopped", func(t *testing.T) { testStoppedNode(t, kind) })
		t.Run(kind+"/burst", func(t *testing.T) { testBurst(t, kind) })
	}
}

// report prints the storm's figures, and fails the test if a promise was broken.
func (s *storm) report() {
	var runs, retries, skipped, missed int64
	outcomes, causes := map[task.Outcome]int{}, map[task.Cause]int{}
	for _, history := range s.evidence.history {
		for _, r := range history {
			runs, skipped, missed = runs+1, skipped+r.Skipped, missed+r.Missed
			outcomes[r.Outcome]++
			causes[r.Cause]++
			if r.Attempt > 1 {
				retries++
			}
		}
	}
	dealt, _ := s.countDealt()
	s.t.Logf("%d nodes, %d tasks, %d faults: %v", len(s.members), len(s.jobs), dealt, s.dealt)
	s.t.Logf("%d runs, %d of them retries: %v %v", runs, retries, outcomes, causes)
	s.t.Logf("%d slots skipped, %d missed; %d marks; %d looks at final records", skipped, missed, len(s.evidence.marks), len(s.evidence.glimpses))
	if len(s.found.broken) > 0 {
		s.t.Errorf("with -seed %d:%s", s.seed, &s.found)
	}
}
