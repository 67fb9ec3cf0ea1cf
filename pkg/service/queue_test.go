package service

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func (q *queues) all() []*queue {
	return []*queue{q.tokens, q.reads, q.writes, q.definitions, q.exports, q.lists, q.polls, q.scrapes}
}

// flood starts 40 requests in each queue. Those that get in stay until the test ends.
func flood(t *testing.T, queues ...*queue) (inside int64) {
	var count atomic.Int64
	for _, q := range queues {
		for range 40 {
			go func() {
				_ = q.do(t.Context(), func() error {
					count.Add(1)
					<-t.Context().Done()
					return nil
				})
			}()
		}
	}
	synctest.Wait()
	return count.Load()
}

func TestRequestsLeaveConnectionsToTheEngine(t *testing.T) {
	for pool, want := range map[int]int64{1: 1, 2: 1, 3: 2, 7: 5, 31: 23} {
		synctest.Test(t, func(t *testing.T) {
			q := newQueues(pool)
			if got := flood(t, q.all()...); got != want {
				t.Errorf("requests hold %d of %d connections, want %d", got, pool, want)
			}
		})
	}
}

func TestHeavyReadsHoldUpNoOtherKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueues(7)
		flood(t, q.exports, q.lists, q.polls, q.scrapes)
		for i, light := range []*queue{q.tokens, q.reads, q.writes, q.definitions} {
			if err := light.do(t.Context(), func() error { return nil }); err != nil {
				t.Errorf("queue %d: %v", i, err)
			}
		}
		if err := q.exports.do(t.Context(), func() error { return nil }); err == nil {
			t.Error("one more export got in")
		}
	})
}

func TestHeavyReadsRestOnlyWhileOthersWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueues(7)
		export := func() {
			err := q.exports.do(context.Background(), func() error {
				time.Sleep(time.Second)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		}
		start := time.Now()
		export()
		export()
		var together sync.WaitGroup
		together.Go(export)
		together.Go(export)
		together.Wait()
		if took := time.Since(start); took != 5*time.Second {
			t.Errorf("two exports in turn and two at once took %s of simulated time, want one rest", took)
		}
	})
}
