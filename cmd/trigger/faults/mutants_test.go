package faults

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// mutant is trigger with one safeguard taken out of one file.
type mutant struct {
	name    string
	file    string
	patches patches
	catcher catcher
}

// patches has the new text for each old one.
type patches map[string]string

// catcher fails the test unless it sees the harm that a mutant does.
type catcher interface {
	catch(t *testing.T, buildFlags []string)
	// exists fails the test if the catcher names something that is gone.
	exists(t *testing.T)
}

// TestMutants shows that the tests can fail.
func TestMutants(t *testing.T) {
	t.Parallel()
	tried := coreMutants
	if *mutants {
		tried = slices.Concat(coreMutants, otherMutants)
	}
	for _, m := range tried {
		t.Run(m.name, func(t *testing.T) {
			takeTurn(t, heavy)
			m.catcher.catch(t, []string{"-overlay", m.overlay(t)})
		})
	}
}

// inScene is a script that the mutant must fail in this way. TestScenes shows
// that the true program passes it.
type inScene struct {
	script string
	breaks promise
}

func (c inScene) find(t *testing.T) *script {
	i := slices.IndexFunc(scripts, func(sc script) bool { return sc.name == c.script })
	if i < 0 {
		t.Fatalf("there is no script %q", c.script)
	}
	return &scripts[i]
}

func (c inScene) exists(t *testing.T) { c.find(t) }

func (c inScene) catch(t *testing.T, buildFlags []string) {
	sc := c.find(t)
	sc.play(t, sc.on[0], buildFlags).expectBroken(c.breaks)
}

// inStorm is a promise that the mutant must break in a short storm.
type inStorm promise

func (inStorm) exists(*testing.T) {}

func (c inStorm) catch(t *testing.T, buildFlags []string) {
	runStorm(t, postgres, shortStorm, buildFlags).expectBroken(promise(c))
}

func (t *trial) expectBroken(p promise) {
	if len(t.found.broken[p]) == 0 {
		t.t.Fatalf("%q was not found broken%s", p, &t.found)
	}
	t.t.Logf("caught:%s", &t.found)
}

// inTest is a test, or a subtest, that the mutant must fail.
type inTest struct{ folder, name string }

func (c inTest) exists(t *testing.T) {
	function, _, _ := strings.Cut(c.name, "/")
	for _, path := range must(filepath.Glob(filepath.Join(moduleRoot, c.folder, "*_test.go"))) {
		if strings.Contains(string(must(os.ReadFile(path))), "func "+function+"(") {
			return
		}
	}
	t.Fatalf("%s has no %s", c.folder, c.name)
}

func (c inTest) catch(t *testing.T, buildFlags []string) {
	test := exec.CommandContext(t.Context(), "go", "test", "-C", moduleRoot, "./"+c.folder,
		"-run", "^"+strings.ReplaceAll(c.name, "/", "$/^")+"$", "-count=1", "-vet=off", "-failfast", "-timeout=3m")
	// Through the environment the flags also reach the programs that the test builds.
	test.Env = append(os.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" "+strings.Join(buildFlags, "="))
	output, err := test.CombinedOutput()
	// A mutant that does not compile proves nothing.
	failed := strings.Contains(string(output), "--- FAIL: "+c.name) || strings.Contains(string(output), "test timed out")
	if err == nil || !failed {
		t.Fatalf("%s did not fail: %v\n%s", c.name, err, output)
	}
	t.Logf("caught:\n%.600s", output)
}

const moduleRoot = "../../.."

// TestMutantsApply keeps the mutants from going stale unseen.
func TestMutantsApply(t *testing.T) {
	for _, m := range slices.Concat(coreMutants, otherMutants) {
		t.Run(m.name, func(t *testing.T) {
			m.overlay(t)
			m.catcher.exists(t)
		})
	}
}

// overlay returns the file for go build's -overlay.
func (m *mutant) overlay(t *testing.T) string {
	original := must(filepath.Abs(filepath.Join(moduleRoot, m.file)))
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
