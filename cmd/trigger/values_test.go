package main_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

func TestFiftyPeopleAtOnceEachGetTheirOwnValues(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks: [{name: report, overlap: queue, params: [{name: WHO}], command: 'printf %%s "$WHO"'}]`)
		who := func(i int) string { return fmt.Sprintf("%d \"$(id)\" &\r\n${secret:X}", i) }
		numbers := make([]int64, 50)
		var people sync.WaitGroup
		for i := range numbers {
			people.Go(func() {
				request := api.RunRequest{Params: map[string]string{"WHO": who(i)}}
				reply, err := []*node{a, b}[i%2].API.RunTaskWithResponse(t.Context(), "report", nil, api.With(request))
				switch {
				case err != nil:
					t.Error(err)
				case reply.JSON200 != nil:
					numbers[i] = reply.JSON200.Number
				default:
					numbers[i] = reply.JSON202.Number
				}
			})
		}
		people.Wait()
		for i, number := range numbers {
			same(t, "the run's params", a.awaitRun("report", int(number)).Params, map[string]string{"WHO": who(i)})
			same(t, "what the command got", a.output("report", int(number)), who(i))
		}
		same(t, "runs", len(a.runs("report")), len(numbers))
	})
}

func TestRunRefusesABodyThatItWouldIgnore(t *testing.T) {
	n := onSQLite(t).start("a")
	n.apply(`tasks: [{name: report, params: [{name: WHO, default: all}], command: "true"}]`)
	url := n.URL + "/v1/tasks/report/run"
	for body, reason := range map[string]string{
		`{"dry_run": true}`:              "unknown field",
		`{"WHO": "42"}`:                  "unknown field",
		`{"params": {"WHO": 42}}`:        "text in quotes",
		`{"params": {"WHO": "\u0000"}}`:  "NUL",
		`{"params": {"WHO": "a\udce9"}}`: "UTF-8",
		`WHO=42`:                         "not a JSON object",
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
		check(t, err)
		req.Header.Set("Authorization", "Bearer "+nodes.Token)
		resp, err := http.DefaultClient.Do(req)
		check(t, err)
		reply, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		same(t, "the status for "+body, resp.StatusCode, http.StatusBadRequest)
		says(t, string(reply), reason)
	}
	run := n.run("report")
	same(t, "the first run", run.Number, 1)
	same(t, "its outcome", run.Outcome, task.Succeeded)
	same(t, "its params", run.Params, map[string]string{"WHO": "all"})
}

func TestCallbackGivesAnOpenRunsOutputs(t *testing.T) {
	callbacks := make(chan string, 1)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		callbacks <- r.Header.Get("Tickrun-Callback")
		w.WriteHeader(http.StatusAccepted)
	}))
	defer remote.Close()
	const public = "http://tickrun.example"
	n := onSQLite(t).start("a", "--public-url", public)
	n.apply(`tasks: [{name: export, outputs: [FILE], http: {url: %q, async: true}}]`, remote.URL)
	answer := func(body string) task.Run {
		number := n.begin("export").Number
		resp, err := http.Post(n.URL+strings.TrimPrefix(<-callbacks, public), "", strings.NewReader(body))
		check(t, err)
		resp.Body.Close()
		return n.awaitRun("export", int(number))
	}
	same(t, "the outputs", answer(`{"FILE": "a.csv", "other": 1}`).Outputs, map[string]string{"FILE": "a.csv"})
	says(t, answer(`{}`).Error, "output FILE is missing")
}

func TestEachBackfilledStepHasItsOwnDayAndItsParentsOutput(t *testing.T) {
	c := onSQLite(t)
	a, b := c.pair()
	a.apply(`tasks:
- name: extract
  schedule: "30 0 * * *"
  timezone: Asia/Shanghai
  params: [{name: WHO, default: all}]
  env: {DAY: "${slot-1d:%%F}"}
  command: echo "FILE=$WHO-$DAY" >>"$TICKRUN_OUTPUT"
  outputs: [FILE]
- name: load
  after: [extract]
  runs_on: {node: b}
  env: {DAY: "${slot-1d:%%F}", FILE: "${output:FILE}"}
  command: echo "TABLE=$FILE/$DAY" >>"$TICKRUN_OUTPUT"
  outputs: [TABLE]
- name: report
  after: [load]
  runs_on: {node: a}
  env: {ALL: "${output:FILE} ${output:TABLE} ${slot-1d:%%F}"}
  command: printf %%s "$ALL $TICKRUN_PARENTS"
`)
	a.Taskctl("backfill", "extract", "--from", "2026-06-02", "--to", "2026-07-02", "--param", "WHO=42", "--yes")
	backfilled := func() []task.Run {
		return slices.DeleteFunc(a.runs("report"), func(run task.Run) bool { return run.Slot.Format("2006-01") != "2026-06" })
	}
	testkit.Eventually(t, "30 days have gone through", func() bool {
		a.tick()
		b.tick()
		runs := backfilled()
		return len(runs) == 30 && runs[29].FinishedAt != nil
	})
	for i, run := range backfilled() {
		want := fmt.Sprintf("42-%[1]s 42-%[1]s/%[1]s %[1]s %[2]s", fmt.Sprintf("2026-06-%02d", i+1), run.Parents[0])
		same(t, "what report got", a.output("report", int(run.Number)), want)
	}
}
