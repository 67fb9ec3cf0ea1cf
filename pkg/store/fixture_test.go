package store

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestMain(m *testing.M) { os.Exit(databases.Main(m)) }

// start is half a minute before a slot of every schedule in these tests.
var start = task.At(time.Date(2027, 3, 1, 11, 59, 30, 0, time.UTC))

// fixture is an empty database whose clock moves only by hand.
type fixture struct {
	*Store
	t     testing.TB
	url   string
	clock atomic.Int64
}

func eachDatabase(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) { test(t, open(t, url)) })
}

func open(t testing.TB, url string) *fixture {
	f := &fixture{t: t, url: url}
	f.clock.Store(int64(start))
	var err error
	f.Store, err = Open(t.Context(), Options{URL: url, Clock: func(task.Time) task.Time { return f.now() }})
	f.check(err)
	t.Cleanup(func() { f.check(f.Close()) })
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) now() task.Time          { return task.Time(f.clock.Load()) }
func (f *fixture) advance(d time.Duration) { f.clock.Add(d.Milliseconds()) }

func (f *fixture) update(change func(*Tx) error) {
	f.t.Helper()
	f.check(f.Update(f.t.Context(), change))
}

func (f *fixture) sql(query string, args ...any) {
	f.t.Helper()
	f.update(func(tx *Tx) error { return tx.exec(query, args...) })
}

// view returns what one read gives.
func view[T any](f *fixture, read func(*Tx) (T, error)) (value T) {
	f.t.Helper()
	f.check(f.View(f.t.Context(), func(tx *Tx) (err error) {
		value, err = read(tx)
		return err
	}))
	return value
}

func minutely(name string) task.Spec {
	return task.Spec{Name: name, Schedule: "* * * * *", Command: "true"}
}

func many(n int, adjust func(i int, spec *task.Spec)) []task.Spec {
	specs := make([]task.Spec, n)
	for i := range specs {
		specs[i] = minutely(fmt.Sprintf("task-%04d", i))
		if adjust != nil {
			adjust(i, &specs[i])
		}
	}
	return specs
}

func (f *fixture) define(specs ...task.Spec) {
	f.t.Helper()
	f.update(func(tx *Tx) error { return errors.Join(tx.LockDefinitions(), tx.Define(specs)) })
}

// due defines tasks and moves the clock to their first slot.
func (f *fixture) due(specs ...task.Spec) {
	f.t.Helper()
	f.define(specs...)
	f.advance(30 * time.Second)
}

func (f *fixture) delete(name string) {
	f.t.Helper()
	id := f.task(name).ID
	f.update(func(tx *Tx) error { return tx.Delete([]int64{id}) })
}

func (f *fixture) change(name string, change func(*task.Task)) {
	f.t.Helper()
	f.update(func(tx *Tx) error {
		_, err := tx.ChangeTask(name, func(t *task.Task) error { change(t); return nil })
		return err
	})
}

func (f *fixture) task(name string) *task.Task {
	f.t.Helper()
	return view(f, func(tx *Tx) (*task.Task, error) { return tx.Task(name) })
}

func (f *fixture) holder() task.Holder {
	f.t.Helper()
	lease, err := f.Acquire(f.t.Context(), "node")
	f.check(err)
	return lease.Holder()
}

var everything = ClaimFilter{Kind: task.KindCommand, Placements: []int64{0}, Horizon: task.Never}

// claim takes all that is due, under a new lease.
func (f *fixture) claim() []*task.Task {
	f.t.Helper()
	return f.claimAs(f.holder(), everything, batchRows)
}

func (f *fixture) claimAs(holder task.Holder, filter ClaimFilter, limit int) []*task.Task {
	f.t.Helper()
	claimed, err := f.Claim(f.t.Context(), holder, filter, limit)
	f.check(err)
	return claimed.Tasks
}

func (f *fixture) record(outcome task.Outcome, claims ...*task.Task) Receipt {
	f.t.Helper()
	finished := make([]Finished, len(claims))
	for i, claim := range claims {
		ending := task.Ending{Result: task.Result{Outcome: outcome}, Exectime: time.Duration(claim.ID) * time.Millisecond}
		finished[i] = Finished{Claim: claim, Ending: ending}
	}
	receipt, err := f.Record(f.t.Context(), finished)
	f.check(err)
	return receipt
}

// rounds runs every task once a minute.
func (f *fixture) rounds(n int, outcome task.Outcome) {
	f.t.Helper()
	for range n {
		f.advance(time.Minute)
		f.record(outcome, f.claim()...)
	}
}

// sweep moves the clock if it has to give a node a moment, as a tick would wait.
func (f *fixture) sweep() []task.Run {
	f.t.Helper()
	swept := f.sweepOnce(SweepOptions{})
	if swept.Again == 0 {
		return swept.Lost
	}
	f.clock.Store(int64(swept.Again))
	return append(swept.Lost, f.sweepOnce(SweepOptions{}).Lost...)
}

func (f *fixture) sweepOnce(o SweepOptions) (swept Swept) {
	f.t.Helper()
	f.update(func(tx *Tx) (err error) {
		swept, err = tx.Sweep(o)
		return err
	})
	return swept
}

func (f *fixture) renew(holder task.Holder) error {
	_, err := f.Renew(f.t.Context(), holder.Lease)
	return err
}

// runs pages through all that a filter selects.
func (f *fixture) runs(filter RunFilter, pageSize int) []task.Run {
	f.t.Helper()
	return view(f, func(tx *Tx) (all []task.Run, err error) {
		for after := ""; ; {
			var page []task.Run
			page, after, err = tx.Runs(filter, after, pageSize)
			all = append(all, page...)
			if err != nil || after == "" {
				return all, err
			}
		}
	})
}

func names(tasks []*task.Task) (names []string) {
	for _, t := range tasks {
		names = append(names, t.Spec.Name)
	}
	return names
}

func want[T any](t *testing.T, what string, got T, expected string) {
	t.Helper()
	if text := fmt.Sprint(got); text != expected {
		t.Fatalf("%s: got %s, want %s", what, text, expected)
	}
}
