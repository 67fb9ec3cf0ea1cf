package store

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

func selfTicking(name string) task.Node {
	return task.Node{Name: name, TickEvery: task.Duration(5 * time.Second)}
}

// watchAfter moves the clock, has several watchers look at once, and empties the outbox.
func (f *fixture) watchAfter(d time.Duration) (news []string) {
	f.t.Helper()
	f.update(func(tx *Tx) error { return tx.PutChannel(task.Channel{Name: "ops"}) })
	f.advance(d)
	f.join("watcher")
	var watchers sync.WaitGroup
	errs := make([]error, 3)
	for i := range errs {
		watchers.Go(func() { _, errs[i] = f.WatchNodes(f.t.Context(), "watcher") })
	}
	watchers.Wait()
	f.check(errors.Join(errs...))
	for _, e := range view(f, func(tx *Tx) ([]queuedEvent, error) { return tx.queuedEvents("ORDER BY id") }) {
		news = append(news, fmt.Sprint(e.Kind, " ", e.Node))
	}
	f.sql("DELETE FROM tickrun_outbox")
	return news
}

func TestNodeDownIsToldOnceAndThenThatItIsBack(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		stopped := selfTicking("stopped")
		stopped.Stopped = true
		f.noteTick(stopped)
		for range 2 {
			f.noteTick(selfTicking("killed"))
			want(t, "when first found silent", f.watchAfter(time.Minute), "[]")
			want(t, "half a lease later", f.watchAfter(30*time.Second), "[node_down killed]")
			want(t, "an hour later", f.watchAfter(time.Hour), "[]")
			f.noteTick(selfTicking("killed"))
			want(t, "once started again", f.watchAfter(0), "[node_up killed]")
			want(t, "afterwards", f.watchAfter(0), "[]")
		}
	})
}

func TestTickedNodeIsDownOnlyIfItIsNeeded(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.join("idle", "node", "pinned")
		pinned := minutely("pinned")
		pinned.RunsOn = map[string]string{"node": "pinned"}
		f.due(minutely("backup"), pinned)
		f.claim()
		f.advance(2 * time.Minute)
		want(t, "swept before any watcher looked", len(f.sweep()), "1")
		want(t, "when first found quiet", f.watchAfter(time.Minute), "[]")
		want(t, "a tick later", f.watchAfter(time.Minute), "[node_down node]")
		want(t, "two ticks later", f.watchAfter(time.Minute), "[node_down pinned]")
		want(t, "an hour later", f.watchAfter(time.Hour), "[]")
		f.join("idle", "node", "pinned")
		want(t, "ticked again", f.watchAfter(0), "[node_up node node_up pinned]")
	})
}

func TestOutageMakesNoNodeDown(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.noteTick(selfTicking("slow"))
		want(t, "first back", f.watchAfter(10*time.Minute), "[]")

		// The database goes away again before the other node has reached it.
		if err := f.Update(t.Context(), func(*Tx) error { return unavailable(silent) }); err == nil {
			t.Fatal("the transaction did not fail")
		}
		f.advance(10 * time.Minute)
		told, err := f.WatchNodes(t.Context(), "watcher")
		f.check(err)
		want(t, "first back again", told, "false")
		want(t, "a little later", f.watchAfter(10*time.Second), "[]")
		f.noteTick(selfTicking("slow"))
		want(t, "both back", f.watchAfter(20*time.Second), "[]")
	})
}
