package tickrun_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

// buildElsewhere builds a program in a module of its own, with no network.
func buildElsewhere(t *testing.T, source string) (program string) {
	const module = "github.com/tickrun/tickrun"
	here, err := os.Getwd()
	check(t, err)
	dir := t.TempDir()
	requirements := strings.Replace(read(t, "go.mod"), "module "+module, "module example.com/shop", 1)
	requirements += fmt.Sprintf("\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", module, here)
	for name, text := range map[string]string{"go.mod": requirements, "go.sum": read(t, "go.sum"), "main.go": source} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	build := exec.Command("go", "build", "-C", dir, "-o", "shop", "-buildvcs=false", "-ldflags=-w")
	info, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build.Args = append(build.Args, "-race") // those packages are compiled already
	}
	build.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(dir, "shop")
}

func TestTheManualsProgramWorksFromAnotherModule(t *testing.T) {
	t.Parallel()
	_, source, _ := strings.Cut(read(t, "docs/library.md"), "```go\n")
	source, _, _ = strings.Cut(source, "```")
	program := buildElsewhere(t, source)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	listen := free.Addr().String()
	check(t, free.Close())
	shop := exec.CommandContext(t.Context(), program)
	shop.Env = append(os.Environ(), "LISTEN="+listen, "DATABASE="+databases.SQLite(t), "TICKRUN_TOKEN="+token)
	shop.Stderr = t.Output()
	check(t, shop.Start())
	t.Cleanup(func() { _ = shop.Wait() }) // for a test that ends early

	c := client{t, "http://" + listen + "/cron"}
	c.await("GET /ready", `"status":"ok"`)
	says(t, c.send("POST /v1/tasks/digest/run"), `"outcome":"succeeded"`)
	says(t, c.send("GET /v1/tasks/digest/runs/1/output"), "sent the digest")
	says(t, c.send("GET /v1/status"), `:shop"`, `"commands":false`)

	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", shop.Process.Pid)) // only Linux has them
	check(t, err)
	for _, list := range lists {
		if children, _ := os.ReadFile(list); len(children) > 0 {
			t.Errorf("the program has started the processes %s", children)
		}
	}
	check(t, shop.Process.Signal(syscall.SIGTERM))
	check(t, shop.Wait())
}
