// Package testkit holds what the tests of several packages share.
package testkit

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// Need returns the path of the first of these programs that is installed.
// With none it calls Lacks.
func Need(t testing.TB, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	Lacks(t, programs[0]+" is not installed")
	return ""
}

// Lacks skips a test that cannot run here, except in CI, where a skip would
// hide a fault.
func Lacks(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s, and CI skips nothing", reason)
	}
	t.Skip(reason)
}

// Eventually waits until done reports true. Its deadline is far off, so that a
// busy machine fails no test.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
