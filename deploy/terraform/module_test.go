// These tests run the real trigger on what the module produces. The module's
// own rules are tested in tests/module.tftest.hcl.
package terraform_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

func TestMain(m *testing.M) { os.Exit(databases.Main(m)) }

// deployment is what Google would be asked to run.
type deployment struct {
	env   map[string]string // the container's, with secrets filled in
	probe string
	ticks []job
	sweep job
}

type job struct {
	Schedule string
	Target   []struct {
		Method  string `json:"http_method"`
		URI     string
		Headers map[string]string
	} `json:"http_target"`
}

type container struct {
	Env []struct {
		Name, Value string
		Source      []struct {
			Ref []struct{ Secret string } `json:"secret_key_ref"`
		} `json:"value_source"`
	}
	Probe []struct {
		Get []struct{ Path string } `json:"http_get"`
	} `json:"startup_probe"`
}

type resource struct {
	Type   string
	Index  any
	Values struct {
		job
		SecretID   string `json:"secret_id"`
		SecretData string `json:"secret_data"`
		Template   []struct{ Containers []container }
	}
}

func deploy(t *testing.T, longestTimeout string) deployment {
	t.Helper()
	var (
		d       = deployment{env: map[string]string{}}
		node    container
		indexes = map[string]any{} // of secrets, by name; their mocked ids are all alike
		secrets = map[any]string{} // by index
	)
	for _, r := range applyWithMocks(t, longestTimeout) {
		switch r.Type {
		case "google_cloud_run_v2_service":
			node = r.Values.Template[0].Containers[0]
		case "google_secret_manager_secret":
			indexes[r.Values.SecretID] = r.Index
		case "google_secret_manager_secret_version":
			secrets[r.Index] = r.Values.SecretData
		case "google_cloud_scheduler_job":
			if r.Index == "sweep" {
				d.sweep = r.Values.job
			} else {
				d.ticks = append(d.ticks, r.Values.job)
			}
		}
	}
	d.probe = node.Probe[0].Get[0].Path
	for _, variable := range node.Env {
		d.env[variable.Name] = variable.Value
		for _, source := range variable.Source {
			d.env[variable.Name] = secrets[indexes[source.Ref[0].Secret]]
		}
	}
	return d
}

// applyWithMocks applies a copy of the module, and returns the state.
func applyWithMocks(t *testing.T, longestTimeout string) []resource {
	t.Helper()
	tofu := testkit.Need(t, "tofu")
	providers := os.Getenv("TICKRUN_TEST_PROVIDERS")
	if providers == "" {
		if os.Getenv("CI") == "true" {
			t.Fatal("TICKRUN_TEST_PROVIDERS is unset, and CI skips nothing")
		}
		t.Skip("TICKRUN_TEST_PROVIDERS does not name a folder made by tofu providers mirror")
	}

	dir := t.TempDir()
	sources, _ := filepath.Glob("*.tf") // the pattern is good
	for _, name := range sources {
		write(t, filepath.Join(dir, name), read(t, name))
	}
	mocks, _, _ := strings.Cut(read(t, "tests/module.tftest.hcl"), "\nrun ")
	write(t, filepath.Join(dir, "apply.tftest.hcl"), mocks+`run "apply" {}`)

	run := func(args ...string) []byte {
		output, err := exec.Command(tofu, append([]string{"-chdir=" + dir}, args...)...).Output()
		if err != nil {
			t.Fatalf("tofu %s: %v\n%.4000s", args[0], err, output)
		}
		return output
	}
	run("init", "-json", "-backend=false", "-plugin-dir="+providers)
	for line := range bytes.Lines(run("test", "-json", "-verbose", "-var=longest_timeout="+longestTimeout)) {
		var message struct {
			State *struct {
				Values struct {
					Root struct{ Resources []resource } `json:"root_module"`
				}
			} `json:"test_state"`
		}
		if err := json.Unmarshal(line, &message); err != nil {
			t.Fatal(err)
		}
		if message.State != nil {
			return message.State.Values.Root.Resources
		}
	}
	t.Fatal("tofu test printed no state")
	return nil
}

// start runs a node with the container's settings, on this database. The
// node's API client holds the module's admin token.
func (d deployment) start(t *testing.T, database string) *nodes.Node {
	t.Helper()
	env := []string{"K_SERVICE=tickrun"}
	for name, value := range d.env {
		env = append(env, name+"="+value)
	}
	node := nodes.Start(t, nodes.Options{Env: append(env, "TICKRUN_DATABASE="+database), NoToken: true})
	var err error
	if node.API, err = api.Connect(node.URL, api.Credentials{Token: d.env["TICKRUN_TOKEN"]}); err != nil {
		t.Fatal(err)
	}
	return node
}

// send makes the job's request as Cloud Scheduler would, but to the node.
func (j job) send(node *nodes.Node, query string) (result api.TickResult, err error) {
	target := j.Target[0]
	uri, err := url.Parse(target.URI)
	if err != nil {
		return result, err
	}
	request, err := http.NewRequest(target.Method, node.URL+uri.RequestURI()+query, nil)
	if err != nil {
		return result, err
	}
	request.Header.Set("Authorization", "Bearer an.identity.token")
	request.Header.Set("User-Agent", "Google-Cloud-Scheduler")
	request.Header.Set("X-CloudScheduler", "true")
	request.Header.Set("X-CloudScheduler-ScheduleTime", "2099-01-01T00:00:00Z") // a forced run may send a later time
	for name, value := range target.Headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return result, fmt.Errorf("%s answered %s", uri.Path, response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&result)
	return result, err
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
