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

	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

const module = "github.com/tickrun/tickrun"

// Released is the commit of the last release, which upgrades start from.
const Released = "cb40dce"

var builds sync.Map // of func() (string, error), by what is built

// Build returns the path of "trigger" or "taskctl", built once per test binary
// for each set of go build flags, and with -race if the tests were.
func Build(t testing.TB, program string, flags ...string) string {
	t.Helper()
	return once(t, fmt.Sprintf("%s %q", program, flags), func() (string, error) {
		root, err := moduleRoot()
		if err != nil {
			return "", err
		}
		// go test caches a result until a folder that the test read changes. The
		// test imports none of the program's sources, so it reads their folders.
		_, _ = os.ReadDir(root)
		for _, sources := range []string{"cmd", "pkg"} {
			_ = filepath.WalkDir(filepath.Join(root, sources), func(string, fs.DirEntry, error) error { return nil })
		}
		return build(root, program, flags)
	})
}

// BuildReleased is Build for trigger as it was released, to run on a database of
// the given kind or URL. Where git does not have that commit, or the server is
// too new for it, it skips the test, except in CI.
func BuildReleased(t testing.TB, database string) string {
	t.Helper()
	if strings.HasPrefix(database, "mysql") {
		databases.NeedMySQLWithMD5(t)
	}
	testkit.Need(t, "git")
	if exec.Command("git", "cat-file", "-e", Released+"^{commit}").Run() != nil {
		testkit.Lacks(t, "commit "+Released+" is not in this copy (try git fetch --unshallow)")
	}
	sources := once(t, "the released sources", unpackReleased)
	return once(t, "the released trigger", func() (string, error) { return build(sources, "trigger", nil) })
}

func once(t testing.TB, what string, produce func() (string, error)) string {
	t.Helper()
	result, _ := builds.LoadOrStore(what, sync.OnceValues(produce))
	path, err := result.(func() (string, error))()
	if err != nil {
		t.Fatalf("build %s: %v", what, err)
	}
	return path
}

func unpackReleased() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	dir, err := scratchDir(Released)
	if err != nil {
		return "", err
	}
	archive := filepath.Join(dir, "sources.tar")
	if err := run("git", "-C", root, "archive", "-o", archive, Released); err != nil {
		return "", err
	}
	return dir, run("tar", "-C", dir, "-xf", archive)
}

func build(root, program string, flags []string) (string, error) {
	dir, err := scratchDir(program)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, program)
	args := []string{"build", "-C", root, "-o", path, "-buildvcs=false", "-ldflags=-w"}
	info, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	return path, run("go", slices.Concat(args, flags, []string{"./cmd/" + program})...)
}

func moduleRoot() (string, error) {
	listed, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return strings.TrimSpace(string(listed)), nil
}

// scratchDir lies in the test binary's folder. go test removes that, so no
// TestMain is needed.
func scratchDir(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(filepath.Dir(self), name)
}

func run(program string, args ...string) error {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
