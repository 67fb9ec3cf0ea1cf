package engine

import (
	"errors"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// eachServer gives a test a way to break the connections of one node.
func eachServer(t *testing.T, test func(*fixture, *databases.Proxy)) {
	t.Parallel()
	for name, database := range map[string]func(testing.TB) string{"postgres": databases.Postgres, "mysql": databases.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, database(t))
			proxy, err := databases.NewProxy(f.url)
			f.check(err)
			t.Cleanup(proxy.Close)
			test(f, proxy)
		})
	}
}

func TestRunOfFiveLeasesIsNeverSwept(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(f.hourly("long", "/wait"))
		const lease = 12 * time.Second
		node, other := f.node(Options{Store: f.open(f.url, lease)}), f.node(Options{})
		tick := f.begin(node, 0)
		f.awaitRequest("long", 1)
		node.claiming.Lock()
		held := node.lease
		node.claiming.Unlock()
		for range 10 {
			f.skew.Add(lease.Milliseconds() / 2)
			f.want("swept", f.tick(other).Swept, "0")
			// The node's own clock cannot jump, so make its next renewal due.
			held.mu.Lock()
			held.renewedAt = time.Now().Add(-lease / 2)
			held.mu.Unlock()
			testkit.Eventually(t, "it renews", func() bool { return held.age() < lease/2 })
		}
		close(f.release)
		f.want("result", f.wait(tick), "{1 1 0 0}")
	})
}

func TestNodeThatCannotRenewEndsItsRunsBeforeTheyAreSwept(t *testing.T) {
	eachServer(t, func(f *fixture, proxy *databases.Proxy) {
		f.due(f.hourly("long", "/wait"))
		node, other := f.node(Options{Store: f.open(proxy.URL, 6*time.Second)}), f.node(Options{})
		tick := f.begin(node, 0)
		f.awaitRequest("long", 1)
		proxy.Cut()
		testkit.Eventually(f.t, "it is swept", func() bool { return f.tick(other).Swept == 1 })
		f.want("still in flight", node.InFlight(task.KindHTTP), "0")
		_, err := tick.Wait()
		f.want("the tick reports the outage", errors.Is(err, store.ErrUnavailable), "true")

		proxy.Heal()
		close(f.release)
		f.setClock("13:00:00")
		f.want("the next slot", f.tick(node), "{1 1 0 0}")
		f.want("outcomes", f.outcomes("long"), "[succeeded lost]")
	})
}

func TestSuccessIsRecordedAfterAnOutage(t *testing.T) {
	eachServer(t, func(f *fixture, proxy *databases.Proxy) {
		f.due(f.hourly("backup", "/wait"))
		node := f.node(Options{Store: f.open(proxy.URL, 0)})
		tick := f.begin(node, 0)
		f.awaitRequest("backup", 1)
		proxy.Cut()
		close(f.release)
		testkit.Eventually(f.t, "the run ends", func() bool { return node.InFlight(task.KindHTTP) == 0 })
		_, err := node.Tick(f.t.Context(), nil)
		f.want("a tick meanwhile is refused", errors.Is(err, store.ErrUnavailable), "true")
		time.Sleep(3 * retryEvery)
		proxy.Heal()
		f.want("result", f.wait(tick), "{1 1 0 0}")
		f.want("outcomes", f.outcomes("backup"), "[succeeded]")
	})
}

func TestEveryCommitMayLoseItsReply(t *testing.T) {
	eachServer(t, func(f *fixture, proxy *databases.Proxy) {
		node := f.node(Options{Store: f.open(proxy.URL, 0)})
		f.due(f.hourly("billing", "/ok"))
		// An hour's tick commits fewer times than this; each hour loses a later reply.
		const hours = 7
		for hour := range hours {
			commits := make(chan struct{}, 1000)
			proxy.OnCommit(func(commit *databases.Commit) {
				if commits <- struct{}{}; len(commits) == hour+1 {
					commit.LoseReply()
					time.Sleep(50 * time.Millisecond)
				}
			})
			testkit.Eventually(f.t, "a tick gets through", func() bool {
				tick, err := node.Tick(f.t.Context(), new(time.Duration(0)))
				if err == nil {
					_, err = tick.Wait()
				}
				return err == nil
			})
			f.want("requests so far", f.requested("billing") == hour+1, "true")
			f.want("outcome", f.outcomes("billing")[0], "succeeded")
			f.skew.Add(time.Hour.Milliseconds())
		}
	})
}

func TestRecordThatCanNeverSucceedDoesNotStick(t *testing.T) {
	t.Parallel()
	f := newFixture(t, databases.Postgres(t))
	direct, err := databases.Open(f.url)
	f.check(err)
	defer direct.Close()
	_, err = direct.Exec("ALTER TABLE tickrun_runs ADD CHECK (outcome = 'lost')")
	f.check(err)
	f.due(f.hourly("doomed", "/ok"))
	node := f.node(Options{Store: f.open(f.url, 3*time.Second)})
	_, err = f.begin(node, 0).Wait()
	f.want("the tick reports it", errors.Is(err, store.ErrUnavailable), "true")
	testkit.Eventually(t, "it is swept", func() bool { return f.tick(node).Swept == 1 })
}

func TestCancelAndOutputCrossNodes(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(task.Spec{Name: "chatty", Schedule: "@hourly", Command: "echo so far; sleep 600"})
		tick := f.begin(f.node(Options{}), 0)
		testkit.Eventually(t, "its output is shared", func() (shared bool) {
			f.check(f.db.View(t.Context(), func(tx *store.Tx) error {
				chatty, err := tx.Task("chatty")
				if err != nil || chatty.State.Current == nil {
					return err
				}
				output, err := tx.Output(chatty, 1)
				shared = string(output.Kept) == "so far\n"
				return err
			}))
			return shared
		})
		f.change("chatty", func(now task.Time, t *task.Task) error { return t.Cancel(now, "ops") })
		f.wait(tick)
		run := f.runs("chatty")[0]
		f.want("run", []any{run.Outcome, run.Error}, "[canceled canceled by ops]")
	})
}
