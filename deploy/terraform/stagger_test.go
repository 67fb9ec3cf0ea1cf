package terraform_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestSlowTaskMakesNoOtherSlotLate(t *testing.T) {
	t.Parallel()
	d := deploy(t, "2m")

	t.Run("the module's jobs", func(t *testing.T) {
		t.Parallel()
		if late := replay(t, d, d.ticks); len(late) > 0 {
			t.Errorf("the slots of minutes %v were late", late)
		}
	})
	t.Run("one job would not do", func(t *testing.T) {
		t.Parallel()
		only := d.ticks[0]
		only.Schedule = "* * * * *"
		if late, want := replay(t, d, []job{only}), []int{1, 2, 3}; !slices.Equal(late, want) {
			t.Errorf("the slots of minutes %v were late, want %v", late, want)
		}
	})
}

// replay plays Cloud Scheduler for six minutes that cross an hour, and returns
// those in which a quick task did not start. A minute is scaled down to one
// slot of that task, and ends when its tick has done its work, so a busy
// machine changes nothing. A slow task holds the first tick for the whole budget.
func replay(t *testing.T, d deployment, jobs []job) (late []int) {
	budget, err := time.ParseDuration(d.env["TICKRUN_BUDGET"])
	if err != nil {
		t.Fatal(err)
	}

	var quickRuns, slowRuns atomic.Int64
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/quick" {
			quickRuns.Add(1)
			return
		}
		slowRuns.Add(1)
		<-released
	}))
	defer target.Close()
	defer release()

	node := d.start(t, databases.Postgres(t))
	for _, name := range []string{"quick", "slow"} {
		create(t, node, task.Spec{Name: name, Schedule: "@every 1s", HTTP: &task.HTTP{URL: target.URL + "/" + name}})
	}

	var (
		start    = time.Date(2030, 1, 1, 0, 58, 0, 0, time.UTC)
		busy     = -1 // the job whose tick the slow task holds
		slowTick = make(chan error, 1)
	)
	for minute := range 6 {
		now := start.Add(time.Duration(minute) * time.Minute)
		if busy >= 0 && now.Sub(start) > budget {
			release()
			if err := <-slowTick; err != nil {
				t.Fatal(err)
			}
			busy = -1
		}

		before := quickRuns.Load()
		switch turn := whoseTurn(t, jobs, now); {
		case minute == 0:
			busy = turn
			time.Sleep(time.Second) // both tasks fall due, so this tick needs no window
			go func() {
				_, err := jobs[turn].send(node, "?window=0")
				slowTick <- err
			}()
			testkit.Eventually(t, "both tasks start", func() bool { return slowRuns.Load() > 0 && quickRuns.Load() > 0 })
		case turn == busy:
			// Cloud Scheduler never overlaps a job with itself.
			time.Sleep(time.Second)
		default:
			if _, err := jobs[turn].send(node, "?window=1500ms"); err != nil {
				t.Fatal(err)
			}
		}
		if quickRuns.Load() == before {
			late = append(late, minute)
		}
	}
	return late
}

// whoseTurn returns the one job whose schedule names this minute.
func whoseTurn(t *testing.T, jobs []job, minute time.Time) int {
	t.Helper()
	var due []int
	for i, j := range jobs {
		s, err := schedule.Parse(j.Schedule, "")
		if err != nil {
			t.Fatal(err)
		}
		if s.Count(minute.Add(-time.Second), minute) == 1 {
			due = append(due, i)
		}
	}
	if len(due) != 1 {
		t.Fatalf("at %s jobs %v are due, want exactly one", minute.Format("15:04"), due)
	}
	return due[0]
}
