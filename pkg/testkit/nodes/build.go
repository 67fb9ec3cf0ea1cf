package nodes

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

const module = "github.com/tickrun/tickrun"

var builds sync.Map // of func() (string, error), by program and flags

// Build returns the path of "trigger" or "taskctl", built once per test binary
// for each set of go build flags, and with -race if the tests were.
func Build(t testing.TB, program string, flags ...string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(fmt.Sprintf("%s %q", program, flags),
		sync.OnceValues(func() (string, error) { return build(program, flags) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatalf("build %s: %v", program, err)
	}
	return path
}

func build(program string, flags []string) (string, error) {
	listed, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	root := strings.TrimSpace(string(listed))
	// go test caches a result until a folder that the test read changes. The
	// test imports none of the program's sources, so it reads their folders.
	for _, sources := range []string{"cmd", "pkg"} {
		_ = filepath.WalkDir(filepath.Join(root, sources), func(string, fs.DirEntry, error) error { return nil })
	}

	// go test removes the test binary's folder, so no TestMain is needed.
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(filepath.Dir(self), program)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, program)
	args := []string{"build", "-C", root, "-o", path, "-buildvcs=false", "-ldflags=-w"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.Command("go", slices.Concat(args, flags, []string{"./cmd/" + program})...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
}
