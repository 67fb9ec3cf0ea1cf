package server_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun"
	"github.com/tickrun/tickrun/pkg/server"
	"github.com/tickrun/tickrun/pkg/service/servicetest"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func startLimited(t *testing.T, limit int) node {
	t.Parallel()
	parts := servicetest.Start(t, databases.SQLite(t), servicetest.Options{})
	web := server.New(server.NewHandler(server.Options{
		Service: parts.Service, Log: parts.Log, OpenAPI: tickrun.OpenAPI,
	}), parts.Log)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = web.Serve(server.Limit(listener.(*net.TCPListener), limit)) }()
	t.Cleanup(func() { web.Close() })
	n := node{Node: parts, t: t, url: "http://" + listener.Addr().String(), header: http.Header{}}
	return n.as(servicetest.AdminToken).with("Connection", "close")
}

// dial opens a connection, writes text to it and leaves it open.
func (n node) dial(text string) net.Conn {
	conn := must(net.Dial("tcp", strings.TrimPrefix(n.url, "http://")))
	n.t.Cleanup(func() { conn.Close() })
	must(io.WriteString(conn, text))
	return conn
}

// holdRun starts a manual run that does not end, and waits for it on a connection of its own.
func (n node) holdRun(name string) net.Conn {
	n.define(fmt.Sprintf(`{"name": %q, "command": "sleep 600"}`, name))
	conn := n.dial(fmt.Sprintf("POST %s/run HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n\r\n",
		taskPath(name), servicetest.AdminToken))
	n.eventually(name+" runs", func() bool { return n.task(name).CurrentRun != nil })
	return conn
}

func stillOpen(conns ...net.Conn) (open int) {
	for _, conn := range conns {
		_ = conn.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
		if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
			open++
		}
	}
	return open
}

func TestIdleConnectionsGiveWayToATick(t *testing.T) {
	n := startLimited(t, 8)
	waiting := n.holdRun("long")
	var idle []net.Conn
	for range 8 {
		idle = append(idle, n.dial(""), n.dial("GET /hea"), n.dial("GET /health HTTP/1.1\r\nHost: x\r\n\r\n"))
	}

	n.send("POST /tick?window=0", "").want(http.StatusOK)
	if open := stillOpen(idle...); open > 6 {
		t.Errorf("%d idle connections are open beside the run's and the tick's, and the limit is 8", open)
	}
	equal(t, "open connections of the waiting run", stillOpen(waiting), 1)
}

func TestRequestsThatNeverEndGiveWayToATick(t *testing.T) {
	n := startLimited(t, 4)
	var slow []net.Conn
	for range 4 {
		slow = append(slow, n.dial("GET /health HTTP/1.1\r\nHost: x\r\nContent-Length: 10\r\n\r\n"))
	}
	n.send("POST /tick?window=0", "").want(http.StatusOK)
	equal(t, "slow requests left", stillOpen(slow...), 3)
}

func TestManualRunsDoNotWaitOnACrowdedNode(t *testing.T) {
	const limit = 20
	n := startLimited(t, limit)
	first := n.holdRun("first")
	n.define(`{"name": "quick", "command": "true"}`)
	n.send("POST /v1/tasks/quick/run", "").want(http.StatusOK)

	for range limit / 2 {
		n.dial("GET /health HTTP/1.1\r\nHost: x\r\nContent-Length: 10\r\n\r\n")
	}
	n.eventually("a run is answered without its result", func() bool {
		return n.send("POST /v1/tasks/quick/run", "").status == http.StatusAccepted
	})
	equal(t, "callers still waiting", stillOpen(first), 1)
}
