package engine

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/executor/command"
	"github.com/tickrun/tickrun/pkg/executor/request"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestMain(m *testing.M) {
	command.RunHelperIfAsked()
	// These tests mostly wait.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	os.Exit(databases.Main(m))
}

// fixture is a database and a target for HTTP tasks. The database's clock runs,
// but starts at 11:30:10 on a day long before the nodes' own, and can jump.
type fixture struct {
	t      *testing.T
	url    string
	db     *store.Store
	skew   atomic.Int64
	target *httptest.Server
	// Requests for /wait are answered once this is closed.
	release chan struct{}

	mu       sync.Mutex
	requests map[string]int // by task
}

func eachDatabase(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) { test(t, newFixture(t, url)) })
}

func newFixture(t *testing.T, url string) *fixture {
	f := &fixture{t: t, url: url, release: make(chan struct{}), requests: map[string]int{}}
	f.target = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		f.requests[r.Header.Get("Tickrun-Task")]++
		f.mu.Unlock()
		switch r.URL.Path {
		case "/fail":
			w.WriteHeader(http.StatusInternalServerError)
		case "/wait":
			select {
			case <-f.release:
			case <-r.Context().Done():
			}
		}
	}))
	t.Cleanup(f.target.Close)
	f.db = f.open(url, 0)
	f.setClock("11:30:10")
	return f
}

func (f *fixture) open(url string, lease time.Duration) *store.Store {
	skewed := func(now task.Time) task.Time { return now + task.Time(f.skew.Load()) }
	db, err := store.Open(f.t.Context(), store.Options{URL: url, Lease: lease, Pool: 4, Clock: skewed})
	f.check(err)
	f.t.Cleanup(func() { f.check(db.Close()) })
	return db
}

func (f *fixture) setClock(clock string) {
	at, err := time.Parse(time.DateTime, "2020-03-02 "+clock)
	f.check(err)
	f.skew.Store(time.Until(at).Milliseconds())
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) execute(statements ...string) {
	f.t.Helper()
	direct, err := databases.Open(f.url)
	f.check(err)
	defer direct.Close()
	for _, statement := range statements {
		_, err = direct.Exec(statement)
		f.check(err)
	}
}

func (f *fixture) node(o Options) *Engine {
	o.Node = "node"
	if o.Store == nil {
		o.Store = f.open(f.url, 0)
	}
	if o.Kinds == nil {
		o.Kinds = f.requestsUpTo(0)
	}
	e, err := New(f.t.Context(), o)
	f.check(err)
	f.t.Cleanup(e.Close)
	return e
}

// requestsUpTo is the usual kinds, with this many requests in flight at most.
func (f *fixture) requestsUpTo(limit int) []executor.Kind {
	return []executor.Kind{request.New(request.Options{Limit: limit}), command.New(command.Options{})}
}

// hourly is an HTTP task whose next slot is 12:00:00.
func (f *fixture) hourly(name, path string) task.Spec {
	return task.Spec{Name: name, Schedule: "@hourly", HTTP: &task.HTTP{URL: f.target.URL + path}}
}

func (f *fixture) many(n int, path string) []task.Spec {
	specs := make([]task.Spec, n)
	for i := range specs {
		specs[i] = f.hourly(fmt.Sprintf("%s-%d", path[1:], i), path)
	}
	return specs
}

// due defines tasks and sets the clock just after their first slot.
func (f *fixture) due(specs ...task.Spec) {
	f.t.Helper()
	f.check(f.db.Update(f.t.Context(), func(tx *store.Tx) error {
		return errors.Join(tx.LockDefinitions(), tx.Define(specs))
	}))
	f.setClock("12:00:01")
}

func (f *fixture) change(name string, change func(now task.Time, t *task.Task) error) (id int64) {
	f.t.Helper()
	f.check(f.db.Update(f.t.Context(), func(tx *store.Tx) error {
		_, err := tx.ChangeTask(name, func(t *task.Task) error { id = t.ID; return change(tx.Now, t) })
		return err
	}))
	return id
}

func (f *fixture) cancel(name string) {
	f.t.Helper()
	f.change(name, func(now task.Time, t *task.Task) error {
		_, err := t.Cancel(now, 0, "ops")
		return err
	})
}

func (f *fixture) begin(e *Engine, window time.Duration) *Tick {
	f.t.Helper()
	tick, err := e.Tick(f.t.Context(), &window)
	f.check(err)
	return tick
}

func (f *fixture) wait(tick *Tick) TickResult {
	f.t.Helper()
	select {
	case <-tick.Done():
	case <-time.After(50 * time.Second): // less than a default window
		f.t.Fatal("the tick did not end")
	}
	result, err := tick.Wait()
	f.check(err)
	return result
}

func (f *fixture) tick(e *Engine) TickResult { f.t.Helper(); return f.wait(f.begin(e, 0)) }

func (f *fixture) requested(name string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.requests[name]
}

// awaitRequests returns the tasks that have run, once there are this many.
func (f *fixture) awaitRequests(count int) (names []string) {
	f.t.Helper()
	testkit.Eventually(f.t, fmt.Sprint(count, " tasks have run"), func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		names = slices.Collect(maps.Keys(f.requests))
		return len(names) >= count
	})
	return names
}

func (f *fixture) awaitRequest(name string, count int) {
	f.t.Helper()
	testkit.Eventually(f.t, name+" has run", func() bool { return f.requested(name) >= count })
}

// runs returns a task's runs, newest first.
func (f *fixture) runs(name string) (runs []task.Run) {
	f.t.Helper()
	f.check(f.db.View(f.t.Context(), func(tx *store.Tx) error {
		t, err := tx.Task(name)
		if err == nil {
			runs, _, err = tx.Runs(store.RunFilter{Task: t}, "", 100)
		}
		return err
	}))
	return runs
}

func (f *fixture) outcomes(name string) (outcomes []task.Outcome) {
	for _, run := range f.runs(name) {
		outcomes = append(outcomes, run.Outcome)
	}
	return outcomes
}

func (f *fixture) want(what string, got any, expected string) {
	f.t.Helper()
	if text := fmt.Sprint(got); text != expected {
		f.t.Fatalf("%s: got %s, want %s", what, text, expected)
	}
}

func (f *fixture) awaitOutcomes(name, expected string) {
	f.t.Helper()
	testkit.Eventually(f.t, name+" is "+expected, func() bool { return fmt.Sprint(f.outcomes(name)) == expected })
}
