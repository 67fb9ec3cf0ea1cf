package main_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

// node adds to a process the questions that these tests ask of it.
type node struct {
	*nodes.Node
	t testing.TB
}

// request is safe off the test's goroutine. Without a reply the status is 0.
func (n *node) request(token, method, path string) (status int, body string) {
	req, err := http.NewRequestWithContext(n.t.Context(), method, n.URL+path, nil)
	if err != nil {
		return 0, err.Error()
	}
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, err.Error()
	}
	return resp.StatusCode, string(data)
}

// answers sends an admin's request that must get this status.
func (n *node) answers(want int, method, path string) string {
	n.t.Helper()
	status, body := n.request(nodes.Token, method, path)
	if status != want {
		n.t.Fatalf("%s %s: status %d, want %d: %s", method, path, status, want, body)
	}
	return body
}

func (n *node) get(path string) string {
	n.t.Helper()
	return n.answers(http.StatusOK, http.MethodGet, path)
}

func (n *node) post(path string) string {
	n.t.Helper()
	return n.answers(http.StatusOK, http.MethodPost, path)
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func taskPath(name string) string { return "/v1/tasks/" + url.PathEscape(name) }

// apply applies a task file, formatted as by fmt.Sprintf, and returns what taskctl said.
func (n *node) apply(format string, args ...any) string {
	n.t.Helper()
	return n.applyExits(0, fmt.Sprintf(format, args...))
}

func (n *node) applyExits(code int, file string, flags ...string) string {
	n.t.Helper()
	return exits(n.t, code, n.applyCommand(file, flags...))
}

// applySurely tries again where taskctl says so. Under a short lease, the database
// ends a transaction that a busy machine holds up for a second.
func (n *node) applySurely(file string) {
	n.t.Helper()
	n.await("the tasks are applied", func() bool {
		said, err := n.applyCommand(file).CombinedOutput()
		if err != nil && !regexp.MustCompile(`try(ing)? again`).Match(said) {
			n.t.Fatalf("apply: %v\n%s", err, said)
		}
		return err == nil
	})
}

func (n *node) applyCommand(file string, flags ...string) *exec.Cmd {
	cmd := n.Command(append([]string{"apply", "-f", "-"}, flags...)...)
	cmd.Stdin = strings.NewReader(file)
	return cmd
}

// many is the lines of a task file for count tasks, named prefix-0 and so on.
func many(count int, prefix, fields string) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, "- {name: %s-%d, %s}\n", prefix, i, fields)
	}
	return lines.String()
}

func (n *node) task(name string) api.Task {
	n.t.Helper()
	return decode[api.Task](n.t, n.get(taskPath(name)))
}

func (n *node) status() api.Status {
	n.t.Helper()
	return decode[api.Status](n.t, n.get("/v1/status"))
}

// runs returns a task's history, oldest first.
func (n *node) runs(name string) []task.Run {
	n.t.Helper()
	runs := decode[api.RunPage](n.t, n.get("/v1/runs?limit=1000&task="+url.QueryEscape(name))).Runs
	slices.SortFunc(runs, func(a, b task.Run) int { return int(a.Number - b.Number) })
	return runs
}

func (n *node) output(name string, number int) string {
	n.t.Helper()
	return n.get(fmt.Sprintf("%s/runs/%d/output", taskPath(name), number))
}

// run runs a task by hand, to its end.
func (n *node) run(name string) task.Run {
	n.t.Helper()
	return decode[task.Run](n.t, n.post(taskPath(name)+"/run"))
}

// begin asks for a run and does not wait for it.
func (n *node) begin(name string) api.PendingRun {
	n.t.Helper()
	return decode[api.PendingRun](n.t, n.answers(http.StatusAccepted, http.MethodPost, taskPath(name)+"/run?wait=false"))
}

// beginSurely ticks if the run is left waiting. Under a short lease, a node on a
// busy machine soon gives up on its database.
func (n *node) beginSurely(name string) {
	n.t.Helper()
	number := n.begin(name).Number
	n.await("the run starts", func() bool {
		started := n.task(name).RunNumber >= number
		if !started {
			n.beginTick()
		}
		return started
	})
}

// tick runs what is due now, and nothing later.
func (n *node) tick() api.TickResult {
	n.t.Helper()
	return decode[api.TickResult](n.t, n.post("/tick?window=0"))
}

func (n *node) beginTick() {
	n.t.Helper()
	n.answers(http.StatusAccepted, http.MethodPost, "/tick?window=0&wait=false")
}

// await polls gently, since dozens of tests share the machine.
func (n *node) await(what string, done func() bool) {
	n.t.Helper()
	testkit.Eventually(n.t, what, func() bool {
		if done() {
			return true
		}
		time.Sleep(200 * time.Millisecond)
		return false
	})
}

func (n *node) tickUntil(what string, done func() bool) {
	n.t.Helper()
	n.await(what, func() bool {
		n.tick()
		return done()
	})
}

// awaitRun waits until a run has ended.
func (n *node) awaitRun(name string, number int) (run task.Run) {
	n.t.Helper()
	n.await(fmt.Sprintf("%s#%d has ended", name, number), func() bool {
		status, body := n.request(nodes.Token, http.MethodGet, fmt.Sprintf("%s/runs/%d", taskPath(name), number))
		if status == http.StatusOK {
			run = decode[task.Run](n.t, body)
		}
		return run.FinishedAt != nil
	})
	return run
}

// awaitDue waits until the task's next slot has come.
func (n *node) awaitDue(name string) {
	n.t.Helper()
	due := n.task(name).NextRunAt
	n.await(name+" is due", func() bool { return n.status().Now.After(due) })
}

// metrics returns each sample by its series, as in `tickrun_tasks{status="idle"}`.
func (n *node) metrics() map[string]float64 {
	n.t.Helper()
	samples := map[string]float64{}
	for line := range strings.Lines(n.get("/metrics")) {
		cut := strings.LastIndex(line, " ")
		if strings.HasPrefix(line, "tickrun_") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
			check(n.t, err)
			samples[line[:cut]] = value
		}
	}
	return samples
}

// stop shuts the node down cleanly.
func (n *node) stop() {
	n.t.Helper()
	n.Signal(syscall.SIGTERM)
	same(n.t, "exit code after SIGTERM", n.Wait(), 0)
}

func (n *node) awaitLog(text string) {
	n.t.Helper()
	n.await("the node logs "+text, func() bool { return strings.Contains(n.Log(), text) })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.3000s", part, text)
		}
	}
}

func hides(t testing.TB, where, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("%s shows %q: %.300q", where, part, text[max(0, at-100):])
		}
	}
}

func pluck[T, V any](items []T, field func(T) V) (values []V) {
	for _, item := range items {
		values = append(values, field(item))
	}
	return values
}

func outcomes(runs []task.Run) []task.Outcome {
	return pluck(runs, func(r task.Run) task.Outcome { return r.Outcome })
}

func slots(runs []task.Run) []time.Time {
	return pluck(runs, func(r task.Run) time.Time { return r.Slot })
}

// series returns count times, a step apart.
func series(first time.Time, step time.Duration, count int) (times []time.Time) {
	for i := range count {
		times = append(times, first.Add(time.Duration(i)*step))
	}
	return times
}

func stamp(instant time.Time) string { return instant.UTC().Format(time.RFC3339) }
