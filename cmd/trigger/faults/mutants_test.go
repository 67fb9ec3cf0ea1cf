package faults

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// mutant is trigger with one safeguard taken out of one file.
type mutant struct {
	name   string
	breaks promise
	// faults is how long to try. A command that finds its lock held ends the storm early.
	faults  int
	file    string
	patches map[string]string
}

var allMutants = []mutant{
	{"claim guard", once, 100, "pkg/store/claim.go", map[string]string{"const claimable = isFree": "const claimable = anyStatus"}},
	{"record guard", noOverlap, 200, "pkg/store/record.go", map[string]string{
		// With no run to end the node would merely panic.
		"!t.Holds(f.Claim.State.Number, f.Claim.State.Current.Lease)": "t.State.Current == nil",
		"tx.save(ended, isRunning)":                                   "tx.save(ended, anyStatus)",
	}},
	{"self-kill", noOverlap, 200, "pkg/executor/permit.go", map[string]string{"until: until}": "until: until.Add(time.Hour)}"}},

	// One for each of the other checks.
	{"count of missed slots", nothingVanishes, 16, "pkg/task/slots.go", map[string]string{"t.miss(s, slot-1)": ""}},
	{"sweep", nothingSticks, 64, "pkg/store/sweep.go", map[string]string{"range leases {": "range leases[:0] {"}},
	{"group seats", groupLimits, 16, "pkg/store/claim.go", map[string]string{"vacancies[group]--": ""}},
	{"backoff", retryRules, 16, "pkg/task/finish.go", map[string]string{"now.Add(t.backoff(f.Attempt))": "now"}},
	{"wait for every parent", chainRules, 16, "pkg/task/chain.go", map[string]string{"len(t.AwaitedParents()) > 0": "false"}},
	{"total of skipped slots", trueMetrics, 16, "pkg/store/totals.go", map[string]string{"t.Skipped += effects.Skipped": ""}},
}

// TestMutants shows that the suite can fail.
func TestMutants(t *testing.T) {
	if !*mutants {
		t.Skip("takes some minutes; pass -mutants")
	}
	for _, m := range allMutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			size := scale{nodes: 3, pulses: 10, faults: m.faults, atOnce: 2, buildFlags: []string{"-overlay", m.overlay(t)}}
			s := runStorm(t, postgres, size, *seed)
			dealt, _ := s.countDealt()
			if len(s.found.broken[m.breaks]) == 0 {
				t.Fatalf("%q was not found broken in %d faults%s", m.breaks, dealt, &s.found)
			}
			t.Logf("caught within %d faults:%s", dealt, &s.found)
		})
	}
}

// TestMutantsApply keeps the mutants from going stale unseen.
func TestMutantsApply(t *testing.T) {
	for _, m := range allMutants {
		m.overlay(t)
	}
}

// overlay returns the file for go build's -overlay.
func (m *mutant) overlay(t *testing.T) string {
	original := must(filepath.Abs(filepath.Join("..", "..", "..", m.file)))
	source := string(must(os.ReadFile(original)))
	for text, replacement := range m.patches {
		if count := strings.Count(source, text); count != 1 {
			t.Fatalf("%s has %q %d times, want once; bring the %s mutant up to date", m.file, text, count, m.name)
		}
		source = strings.Replace(source, text, replacement, 1)
	}
	write := func(name string, data []byte) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	replace := map[string]string{original: write("mutant.go", []byte(source))}
	return write("overlay.json", must(json.Marshal(map[string]any{"Replace": replace})))
}
