// These tests run the commands that the files for each host hold.
package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	analyze := testkit.Need(t, "systemd-analyze")
	args := []string{"verify", "--recursive-errors=no"}
	dir := t.TempDir()
	for _, unit := range []string{"tickrun.service", "tickrun-tick.service", "tickrun-tick.timer"} {
		path := filepath.Join(dir, unit)
		if err := os.WriteFile(path, []byte(withBuiltPrograms(t, "systemd/"+unit)), 0o644); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	output, err := exec.Command(analyze, args...).CombinedOutput()
	if err != nil || strings.Contains(string(output), "tickrun") {
		t.Errorf("systemd-analyze verify: %v\n%s", err, output)
	}
}

func TestTickersStartADueTask(t *testing.T) {
	t.Parallel()
	const token = "tick-token-of-the-tests"
	for file, pattern := range map[string]string{
		"crontab":                      `(?m)^\* \* \* \* \* (.*)`,
		"systemd/tickrun-tick.service": `ExecStart=(.*)`,
		"kubernetes/cronjob.yaml":      `command: \[(.*)\]`,
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			node := nodes.Start(t, nodes.Options{Env: []string{"TICKRUN_TICK_TOKEN=" + token}})
			tokenFile := filepath.Join(node.Dir, ".tickrun-tick-token")
			if err := os.WriteFile(tokenFile, []byte(token+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			due := task.Spec{Name: "due", Schedule: "@every 1s", Command: "touch ran"}
			if _, err := node.API.CreateTaskWithResponse(t.Context(), due); err != nil {
				t.Fatal(err)
			}

			line := regexp.MustCompile(pattern).FindStringSubmatch(withBuiltPrograms(t, file))[1]
			line = strings.NewReplacer("http://127.0.0.1:8080", node.URL, ",", "").Replace(line)
			testkit.Eventually(t, "the task runs", func() bool {
				tick := exec.Command("/bin/sh", "-c", line)
				tick.Env = []string{
					"PATH=" + filepath.Dir(nodes.Build(t, "taskctl")), "HOME=" + node.Dir,
					"TICKRUN_URL=" + node.URL, "TICKRUN_TOKEN_FILE=" + tokenFile,
				}
				if output, err := tick.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", line, err, output)
				}
				_, err := os.Stat(filepath.Join(node.Dir, "ran"))
				return err == nil
			})
		})
	}
}

// withBuiltPrograms reads a file, and points its installed programs at fresh builds.
func withBuiltPrograms(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer(
		"/usr/bin/trigger", nodes.Build(t, "trigger"),
		"/usr/bin/taskctl", nodes.Build(t, "taskctl"),
	).Replace(string(text))
}
