package nodes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/testkit"
)

func TestStalledLogBlocksItsWriter(t *testing.T) {
	program := filepath.Join(t.TempDir(), "counter")
	script := "#!/bin/sh\nwhile :; do echo line >&2; echo >> written; sleep 0.01; done\n"
	if err := os.WriteFile(program, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	n := Launch(t, Options{Program: program, PipeLog: true})
	written := func() int {
		lines, _ := os.ReadFile(filepath.Join(n.Dir, "written")) // absent at first
		return len(lines)
	}
	testkit.Eventually(t, "it writes", func() bool { return written() > 0 })

	resume := n.StallLog()
	testkit.Eventually(t, "it stands still", func() bool {
		before := written()
		time.Sleep(300 * time.Millisecond)
		return written() == before
	})
	stalledAt := written()

	resume()
	testkit.Eventually(t, "it goes on", func() bool { return strings.Count(n.Log(), "line\n") > stalledAt+2 })
	if log := n.Log(); strings.Contains(log, "\n\n") {
		t.Errorf("the log holds filler: %.200q", log)
	}
}
