package faults

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

func eachServer(t *testing.T, test func(t *testing.T, kind string)) {
	t.Parallel()
	for _, kind := range servers {
		t.Run(kind, func(t *testing.T) {
			takeTurn(t, light)
			test(t, kind)
		})
	}
}

func TestStoppedNodeLetsOthersTick(t *testing.T) { eachServer(t, testStoppedNode) }

func TestBurstIsShared(t *testing.T) {
	eachServer(t, func(t *testing.T, kind string) { testBurst(t, kind, true) })
}

// tick ticks the member with no window, until a tick gets through.
func (c *cluster) tick(m *member) (result api.TickResult) {
	c.insist("tick "+m.name, func(ctx context.Context) error {
		reply, err := m.api().TickWithResponse(ctx, &api.TickParams{Window: "0s"})
		if err == nil {
			result = *reply.JSON200
		}
		return err
	})
	return result
}

// testStoppedNode stops a node that holds what the other needs: in a claim the
// seats of their group, and in a record the row of their tasks' common child.
func testStoppedNode(t *testing.T, kind string) {
	// The server's timeouts are in whole seconds, so a shorter lease would not show them.
	const lease = 12 * time.Second
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(target.Close)
	c := startCluster(t, kind, 2, nodes.Options{Args: []string{"--lease", lease.String()}})
	stopped, other, request := c.members[0], c.members[1], &task.HTTP{URL: target.URL}
	d := task.Definitions{
		Groups: []task.Group{{Name: "both", Limit: 2}},
		Tasks:  []task.Spec{{Name: "child", HTTP: request, After: []string{stopped.name, other.name}}},
	}
	for _, m := range c.members {
		d.Tasks = append(d.Tasks, task.Spec{
			Name: m.name, Schedule: "@every 1s", HTTP: request,
			Group: "both", RunsOn: map[string]string{"node": m.name},
		})
	}
	c.apply(d)
	defer stopped.keepTicking()()

	for _, inside := range []struct{ name, word string }{{"claim", claim}, {"record", record}} {
		var longest time.Duration
		wentOn := false
		if !stopped.atCommit(inside.word, patience, func(*databases.Commit) {
			stopped.signal(syscall.SIGSTOP)
			defer stopped.signal(syscall.SIGCONT)
			succeeded := 0
			wentOn = await(patience, func() bool {
				began := time.Now()
				succeeded += c.tick(other).Succeeded
				longest = max(longest, time.Since(began))
				return succeeded >= 3
			})
		}) {
			t.Fatalf("the node made no %s", inside.name)
		}
		t.Logf("stopped inside a %s: the other node's longest tick took %s, with a lease of %s",
			inside.name, longest.Round(time.Millisecond), lease)
		if !wentOn {
			t.Errorf("the other node's task does not run while a node is stopped inside a %s", inside.name)
		}
		if *long && longest >= lease/4 {
			t.Errorf("a tick took %s, want under a quarter of the lease", longest)
		}
		if *long && longest < 300*time.Millisecond {
			t.Errorf("no tick waited, so the node held no lock in its %s", inside.name)
		}
	}
}

// keepInStep holds back each node's first two claims until every node has made
// as many. On a busy machine one might otherwise wake when the rest have all.
func (c *cluster) keepInStep() {
	var claims atomic.Int64
	for _, m := range c.members {
		var own atomic.Int64
		m.proxy.OnCommit(func(commit *databases.Commit) {
			if !bytes.Contains(commit.Sent, []byte(claim)) {
				return
			}
			if round := own.Add(1); round <= 2 {
				claims.Add(1)
				// The server ends a transaction that idles for 10s.
				await(8*time.Second, func() bool { return claims.Load() >= round*int64(len(c.members)) })
			}
		})
	}
}

func testBurst(t *testing.T, kind string, inStep bool) {
	const commands = 300
	c := startCluster(t, kind, 3, nodes.Options{})
	marks := filepath.Join(t.TempDir(), marksFile)
	// A slot that has passed by the time it is applied is refused, or never runs.
	for ahead := notice; ; ahead *= 2 {
		slot := time.Now().Add(ahead).Truncate(time.Second)
		var d task.Definitions
		for i := range commands {
			d.Tasks = append(d.Tasks, task.Spec{
				Name: fmt.Sprint("burst-", i), Schedule: "@at " + slot.UTC().Format(time.RFC3339),
				Command: `echo "$TICKRUN_TASK" >> "$MARKS"; exec sleep 1`, Env: map[string]string{"MARKS": marks},
			})
		}
		_, err := c.members[0].api().ApplyWithResponse(t.Context(), nil, d)
		if time.Now().Before(slot) {
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Until(slot.Add(clockStep)))
			break
		}
	}

	if inStep {
		c.keepInStep()
	}
	began, shares := time.Now(), make([]int, len(c.members))
	var ticks sync.WaitGroup
	for i, m := range c.members {
		ticks.Go(func() { shares[i] = c.tick(m).Succeeded })
	}
	ticks.Wait()
	t.Logf("%d one-second commands were shared %v, in %s", commands, shares, time.Since(began).Round(time.Millisecond))

	started := strings.Fields(string(must(os.ReadFile(marks))))
	distinct := slices.Compact(slices.Sorted(slices.Values(started)))
	if len(started) != commands || len(distinct) != commands {
		t.Errorf("%d tasks started %d times, want %d once each", len(distinct), len(started), commands)
	}
	if slices.Min(shares) < commands/10 {
		t.Errorf("the shares are %v, want a tenth at least for each", shares)
	}
}
