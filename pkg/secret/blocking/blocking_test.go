package blocking

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// mount is a file system that hangs until the test ends.
type mount struct {
	Group[string]
	back  chan struct{}
	calls atomic.Int64
}

func (m *mount) wantTimeout(t *testing.T, key string, after time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), after)
	defer cancel()
	_, err := m.Do(ctx, key, func() (string, error) {
		m.calls.Add(1)
		<-m.back
		return "late", nil
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want a timeout", err)
	}
}

func (m *mount) wantAnswer(t *testing.T, key string) {
	t.Helper()
	got, err := m.Do(t.Context(), key, func() (string, error) { return "answer", nil })
	if got != "answer" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestHungKeyLeavesFewCallsAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &mount{back: make(chan struct{})}
		defer close(m.back)
		for range 24 * 60 {
			m.wantTimeout(t, "hung", time.Minute)
		}
		if calls := m.calls.Load(); calls > 30 {
			t.Errorf("a day left %d calls behind", calls)
		}
		m.wantAnswer(t, "other")
		time.Sleep(12 * time.Hour)
		m.wantAnswer(t, "hung")
	})
}

func TestHungCallsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &mount{back: make(chan struct{})}
		for key := range 2 * maxCalls {
			m.wantTimeout(t, strconv.Itoa(key), time.Second)
		}
		if calls := m.calls.Load(); calls != maxCalls {
			t.Errorf("%d calls were left behind, want %d", calls, maxCalls)
		}
		close(m.back)
		m.wantAnswer(t, "other")
	})
}
