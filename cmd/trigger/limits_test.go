package main_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

func TestLowFileLimitAndIdleClientsFailNoRun(t *testing.T) {
	c := onSQLite(t)
	const script = "#!/bin/sh\nulimit -n 1024 && exec '%s' \"$@\"\n"
	limited := c.write("limited", fmt.Sprintf(script, nodes.Build(t, "trigger")))
	check(t, os.Chmod(limited, 0o700))
	// Slow enough for all runs to be in flight together, if they were let.
	slow := serve(t, func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) })
	slot := time.Now().Add(-time.Minute)
	specs := make([]task.Spec, 2256)
	for i := range specs {
		specs[i] = task.Spec{Name: fmt.Sprint("job-", i), Schedule: "@at " + stamp(slot), Command: "sleep 1"}
		if i >= 256 {
			specs[i].Command, specs[i].HTTP = "", &task.HTTP{URL: slow}
		}
	}
	c.defineAt(slot.Add(-time.Minute), specs...)
	n := &node{nodes.Start(t, nodes.Options{Database: c.url, Program: limited}), t}
	for range 1100 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(n.URL, "http://"))
		check(t, err)
		defer conn.Close()
		_, err = fmt.Fprint(conn, "GET /health HTTP/1.1\r\nHost: x\r\n\r\n")
		check(t, err)
	}

	same(t, "the tick's counts", n.tick(), api.TickResult{Claimed: 2256, Succeeded: 2256})
	says(t, n.Log(), "to fit the limit on open files")
	hides(t, "the log", n.Log(), "too many open files")
}

func TestUnreadLogHoldsUpNoRunAndNoShutdown(t *testing.T) {
	c := onSQLite(t)
	n := &node{nodes.Start(t, nodes.Options{Database: c.url, PipeLog: true}), t}
	n.apply(`tasks: [{name: job, command: "true"}]`)
	n.StallLog()

	n.await("health hears of the stall", func() bool {
		same(t, "outcome", n.run("job").Outcome, task.Succeeded)
		n.tick()
		return strings.Contains(n.status().Summary, "a log that nothing reads")
	})
	n.stop()
}
