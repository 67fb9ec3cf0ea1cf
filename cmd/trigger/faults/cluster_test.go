package faults

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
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

// patience is how long the suite waits for anything that must happen.
const patience = 2 * time.Minute

// The kinds of database.
const sqlite, postgres, mysql = "sqlite", "postgres", "mysql"

var allKinds, servers = []string{sqlite, postgres, mysql}, []string{postgres, mysql}

// cluster is some nodes on a database of their own.
type cluster struct {
	t       *testing.T
	kind    string
	members []*member
	options nodes.Options // of every member

	// A fault of the whole database holds this lock, and a failover changes both.
	database sync.Mutex
	server   *databases.Server // nil on SQLite
	url      string            // of the database, past the proxies
}

// member is a node's place in the cluster, which one process after another fills.
type member struct {
	name    string
	proxy   *databases.Proxy // nil on SQLite
	options nodes.Options
	process atomic.Pointer[process]
	started time.Time // when its latest process was
}

type process struct {
	*nodes.Node
	handle *os.Process
}

func startCluster(t *testing.T, kind string, size int, options nodes.Options) *cluster {
	c := &cluster{t: t, kind: kind}
	var err error
	switch kind {
	case postgres:
		databases.NeedPostgres(t)
		c.server, err = databases.StartPostgres(databases.Options{Replicas: true})
	case mysql:
		databases.NeedMySQL(t)
		c.server, err = databases.StartMySQL(databases.Options{})
	}
	if err != nil {
		t.Fatal(err)
	}
	if c.server == nil {
		options.Database = databases.SQLite(t)
	} else {
		t.Cleanup(c.server.Stop)
		options.Database = must(c.server.NewDatabase())
	}
	c.url = options.Database
	c.options = options
	for range size {
		c.join()
	}
	return c
}

// nodeVariable tells a command which node it is on.
const nodeVariable = "FAULTS_NODE"

// join starts one more member.
func (c *cluster) join() *member {
	m := &member{name: nodeName(len(c.members)), options: c.options}
	m.options.Args = append([]string{"--node", m.name}, c.options.Args...)
	m.options.Env = append([]string{nodeVariable + "=" + m.name}, c.options.Env...)
	if c.server != nil {
		m.proxy = must(databases.NewProxy(c.options.Database))
		c.t.Cleanup(m.proxy.Close)
		m.options.Database = m.proxy.URL
	}
	if !c.start(m) {
		c.t.FailNow()
	}
	c.members = append(c.members, m)
	return m
}

func nodeName(index int) string { return fmt.Sprint("node-", index) }

// start starts a process for the member, and again if it exits before it listens.
func (c *cluster) start(m *member) bool {
	return c.insist("start "+m.name, func(context.Context) error {
		m.started = time.Now()
		n := nodes.Launch(c.t, m.options)
		listens := func() bool { return strings.Contains(n.Log(), `"msg":"listening"`) }
		await(patience, func() bool { return n.Exited() || listens() })
		if !listens() {
			n.Kill()
			return fmt.Errorf("it does not listen: %s", n.Log())
		}
		n.AwaitListening()
		// Once the process is gone, another test's node may get its port.
		client := n.API.ClientInterface.(*api.Client)
		client.RequestEditors = []api.RequestEditorFn{func(context.Context, *http.Request) error {
			if n.Exited() {
				return fmt.Errorf("%s has exited", m.name)
			}
			return nil
		}}
		m.process.Store(&process{n, must(os.FindProcess(n.PID()))})
		return nil
	})
}

// insist repeats a request that faults or load may turn away.
func (c *cluster) insist(what string, try func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	for {
		err := try(ctx)
		if err == nil {
			return true
		}
		time.Sleep(200 * time.Millisecond)
		if ctx.Err() != nil {
			c.t.Errorf("cannot %s: %v", what, err)
			return false
		}
	}
}

// apply returns a time by which the definitions were in force.
func (c *cluster) apply(definitions task.Definitions) time.Time {
	if !c.insist("apply the tasks", func(ctx context.Context) error {
		_, err := c.members[0].api().ApplyWithResponse(ctx, nil, definitions)
		return err
	}) {
		c.t.FailNow()
	}
	return time.Now()
}

func (m *member) api() *api.ClientWithResponses { return m.process.Load().API }

func (m *member) signal(signal syscall.Signal) {
	_ = m.process.Load().handle.Signal(signal) // fails only if it has exited
}

// eachProxy does the same to every node's connections.
func (c *cluster) eachProxy(do func(*databases.Proxy)) {
	for _, m := range c.members {
		do(m.proxy)
	}
}

// Words that tell a node's transactions apart on the wire.
const (
	anyWrite = "READ COMMITTED"
	claim    = `"current` // a key of the state; without its quote, it is in a sweep's SQL too
	record   = "finished_at"
)

// atCommit calls hook while the member's next such transaction waits to commit.
// It returns when the hook has, or reports false if none came in time.
func (m *member) atCommit(word string, within time.Duration, hook func(*databases.Commit)) bool {
	turn, done := make(chan struct{}, 1), make(chan struct{})
	turn <- struct{}{}
	m.proxy.OnCommit(func(c *databases.Commit) {
		if !bytes.Contains(c.Sent, []byte(word)) {
			return
		}
		select {
		case <-turn:
			defer close(done)
			hook(c)
		default:
		}
	})
	defer m.proxy.OnCommit(nil)
	select {
	case <-done:
	case <-time.After(within):
	}
	select {
	case <-turn:
		return false
	default:
		<-done
		return true
	}
}

// await reports whether done came true in time.
func await(within time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(within); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// repeat calls do in the background until stop, which waits for the last call.
func repeat(pause time.Duration, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(pause) {
			do(ctx)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// keepTicking is the member's ticker. Like a real one, it shrugs off failures.
func (m *member) keepTicking() (stop func()) {
	return repeat(700*time.Millisecond, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		_, _ = m.api().TickWithResponse(ctx, &api.TickParams{Window: "1s", Wait: new(false)})
	})
}
