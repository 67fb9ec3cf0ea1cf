//go:build !windows

package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

const newerTask = `{"name":"load","timeout":"5m","colour":9007199254740993,"version":3,` +
	`"http":{"url":"http://app/old","shade":true}}`

// againstNewerNode runs taskctl, and returns what it printed and the task that it sent.
func againstNewerNode(t *testing.T, args ...string) (said string, sent map[string]json.RawMessage) {
	bodies := make(chan []byte, 1)
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(api.VersionHeader, "later")
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodPut {
			body, _ := io.ReadAll(r.Body)
			bodies <- body
		}
		_, _ = io.WriteString(w, map[string]string{
			"/v1/status": `{"caller":{"name":"me","role":"admin"}}`, "/v1/tasks/load": newerTask,
			"/v1/export": `{"tasks":[{"name":"load","command":"date","colour":8}]}`,
		}[r.URL.Path])
	}))
	defer node.Close()
	cmd := exec.Command(nodes.Build(t, "taskctl"), args...)
	cmd.Env = []string{
		"TICKRUN_URL=" + node.URL, "TICKRUN_TOKEN=" + nodes.Token, "HOME=" + t.TempDir(),
		"PATH=/usr/bin:/bin", "EDITOR=sed -i.bak -e s/old/new/ -e /timeout/d", "TMPDIR=" + t.TempDir(),
	}
	output, _ := cmd.CombinedOutput()
	if len(bodies) > 0 {
		if err := json.Unmarshal(<-bodies, &sent); err != nil {
			t.Fatal(err)
		}
	}
	return string(output), sent
}

func TestEditKeepsFieldsThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"--url", "http://app/new", "--unset", "timeout"}, nil} {
		said, sent := againstNewerNode(t, append([]string{"edit", "load"}, flags...)...)
		got := []string{string(sent["colour"]), string(sent["http"]), string(sent["timeout"])}
		if diff := cmp.Diff([]string{"9007199254740993", `{"shade":true,"url":"http://app/new"}`, ""}, got); diff != "" {
			t.Errorf("with %q: %s\n%s", flags, diff, said)
		}
	}
}

func TestExportLosesNoFieldThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	said, _ := againstNewerNode(t, "export")
	expect(t, said, `"colour"`, "upgrade taskctl")
	said, _ = againstNewerNode(t, "export", "--json")
	expect(t, said, `"colour":8`)
}
