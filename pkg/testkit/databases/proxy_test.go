package databases_test

import (
	"bytes"
	"context"
	"database/sql"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// proxied is a database with an empty table, reached with and without a proxy.
type proxied struct {
	*databases.Proxy
	t               *testing.T
	direct, through *sql.DB
}

func eachProxy(t *testing.T, test func(*testing.T, proxied)) {
	eachShared(t, func(t *testing.T, create func(testing.TB) string) {
		url := create(t)
		proxy := must(databases.NewProxy(url))
		t.Cleanup(proxy.Close)
		p := proxied{proxy, t, open(t, url), open(t, proxy.URL)}
		must(p.through.Exec("CREATE TABLE marks (word TEXT)"))
		test(t, p)
	})
}

func (p proxied) beginMark() *sql.Tx {
	tx := must(p.through.Begin())
	must(tx.Exec("INSERT INTO marks VALUES ('commit')"))
	return tx
}

func (p proxied) wantMarks(want string) {
	p.t.Helper()
	if got := ask(p.t, p.direct, "SELECT COUNT(*) FROM marks"); got != want {
		p.t.Errorf("%s marks are committed, want %s", got, want)
	}
}

func TestCutEndsConnectionsAndRefusesNewOnes(t *testing.T) {
	eachProxy(t, func(t *testing.T, p proxied) {
		tx := p.beginMark()
		p.Cut()
		if tx.Commit() == nil || p.through.Ping() == nil {
			t.Error("the database answered through a cut")
		}
		p.Heal()
		if err := p.beginMark().Commit(); err != nil {
			t.Error(err)
		}
		p.wantMarks("1")
	})
}

func TestStallHoldsConnectionsUntilHeal(t *testing.T) {
	eachProxy(t, func(t *testing.T, p proxied) {
		tx := p.beginMark()
		p.Stall()
		committed := make(chan error)
		go func() { committed <- tx.Commit() }()
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		err := p.through.PingContext(ctx)
		if ctx.Err() == nil {
			t.Errorf("a new connection did not hang: %v", err)
		}
		p.wantMarks("0")

		p.Heal()
		if err := <-committed; err != nil {
			t.Error(err)
		}
		p.wantMarks("1")
	})
}

func TestLatencyIsAdded(t *testing.T) {
	eachProxy(t, func(t *testing.T, p proxied) {
		const latency = 100 * time.Millisecond
		p.SetLatency(latency)
		start := time.Now()
		must(p.through.Exec("SELECT 1"))
		if took := time.Since(start); took < latency {
			t.Errorf("a round trip took only %s", took)
		}
	})
}

func TestCommitLandsThoughItsReplyIsLost(t *testing.T) {
	eachProxy(t, func(t *testing.T, p proxied) {
		landed := p.LoseNextCommitReply(100 * time.Millisecond)
		if p.beginMark().Commit() == nil {
			t.Error("the client got the reply")
		}
		<-landed
		p.wantMarks("1")
		if err := p.beginMark().Commit(); err != nil {
			t.Errorf("the commit after it: %v", err)
		}
	})
}

func TestCommitHookRunsInsideTheTransaction(t *testing.T) {
	eachProxy(t, func(t *testing.T, p proxied) {
		held, release := make(chan *databases.Commit), make(chan struct{})
		p.OnCommit(func(c *databases.Commit) {
			held <- c
			<-release
		})
		committed := make(chan error)
		go func() { committed <- p.beginMark().Commit() }()
		if c := <-held; !bytes.Contains(c.Sent, []byte("INSERT INTO marks")) {
			t.Errorf("Sent lacks the transaction: %q", c.Sent)
		}
		p.wantMarks("0")

		close(release)
		if err := <-committed; err != nil {
			t.Error(err)
		}
		p.wantMarks("1")
	})
}
