package store

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// impatient opens a store that takes a session for stalled after a second.
func (f *fixture) impatient(url string) *Store {
	s, err := Open(f.t.Context(), Options{URL: url, Lease: 6 * time.Second, Clock: f.Store.clock})
	f.check(err)
	f.t.Cleanup(func() { _ = s.Close() }) // its connection may be broken
	return s
}

func TestSweepEndsASessionThatGotHalfAQuery(t *testing.T) {
	t.Parallel()
	f := open(t, databases.Postgres(t))
	f.due(minutely("backup"))
	proxy, err := databases.NewProxy(f.url)
	f.check(err)
	cutOff, sweeper := f.impatient(proxy.URL), f.impatient(f.url)
	var clients sync.WaitGroup
	defer clients.Wait()
	defer proxy.Close()

	// A restore waits for its client in the same way, and so may a stranger.
	copying := f.session()
	input, feed := io.Pipe()
	defer feed.Close()
	copied := make(chan error, 1)
	clients.Go(func() {
		_, err := copying.PgConn().CopyFrom(t.Context(), input, "COPY tickrun_groups FROM STDIN")
		copied <- err
	})
	stranger := f.session().PgConn().StartPipeline(t.Context())
	stranger.SendPrepare("", "SELECT 1", nil)
	f.check(stranger.Flush())

	locked := make(chan struct{})
	clients.Go(func() {
		_ = cutOff.Update(t.Context(), func(tx *Tx) error { // it fails, as the proxy closes
			_, err := tx.ChangeTask("backup", func(*task.Task) error {
				proxy.Drop()
				close(locked)
				return nil
			})
			return err
		})
	})
	<-locked
	want(t, "claimed while it is locked", names(f.claim()), "[]")

	var ended int
	testkit.Eventually(t, "the task to be free", func() bool {
		swept, err := sweeper.Sweep(t.Context())
		f.check(err)
		ended += swept.Stalled
		return len(f.claim()) == 1
	})
	want(t, "sessions ended", ended, "1")
	f.check(feed.Close())
	f.check(<-copied)
	f.check(stranger.Sync())
	f.check(stranger.Close())
}

func (f *fixture) session() *pgx.Conn {
	conn, err := pgx.Connect(f.t.Context(), f.url)
	f.check(err)
	f.t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func TestSweepWorksForAUserWhoMayEndNoSession(t *testing.T) {
	t.Parallel()
	f := open(t, databases.Postgres(t))
	role := "limited_" + strings.ToLower(rand.Text())
	f.sql("CREATE ROLE " + role + "; GRANT SELECT ON ALL TABLES IN SCHEMA public TO " + role)
	defer f.sql("DROP OWNED BY " + role + "; DROP ROLE " + role)
	f.sql("REVOKE EXECUTE ON FUNCTION pg_terminate_backend FROM PUBLIC")
	_, err := f.impatient(f.url + "&role=" + role).Sweep(t.Context())
	f.check(err)
}
