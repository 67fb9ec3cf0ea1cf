package main_test

import (
	"bufio"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

const flood = `tasks: [{name: flood, command: "printf first; head -c 1000000000 /dev/zero; printf last; exit 7"}]`

func TestGigabyteOfOutputKeepsBothEndsAndTheOutcome(t *testing.T) {
	n := onSQLite(t).start("a")
	n.apply(flood)

	same(t, "error", n.run("flood").Error, "exit status 7")
	gap := len("first") + 1e9 + len("last") - 2*task.OutputEdge
	same(t, "output, less its NULs", strings.ReplaceAll(n.output("flood", 1), "\x00", ""),
		fmt.Sprintf("first\n[... %d bytes left out ...]\nlast", gap))
}

// BenchmarkGigabyteOfOutput reports the most memory that the node and its helper ever held.
func BenchmarkGigabyteOfOutput(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("peak memory is read from /proc")
	}
	n := newCluster(b, databases.SQLite(b)).start("a")
	n.apply(flood)
	b.SetBytes(1e9)
	for b.Loop() {
		n.run("flood")
	}

	peak := func(pid string) float64 {
		kibibytes, err := strconv.ParseFloat(matches(`VmHWM:\s*(\d+)`, read(b, "/proc/"+pid+"/status"))[0], 64)
		check(b, err)
		return kibibytes / 1024
	}
	b.ReportMetric(peak(strconv.Itoa(n.PID())), "node-MiB")
	n.apply(`tasks: [{name: parent, command: echo $PPID}]`)
	helper := n.output("parent", int(n.run("parent").Number))
	b.ReportMetric(peak(strings.TrimSpace(helper)), "helper-MiB")
}

func TestOutputIsFollowedFromAnotherNode(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		a.apply(`tasks: [{name: talker, command: "echo early; . $WORK/hold; echo late"}]`)
		a.begin("talker")
		c.awaitMark("start talker#1")

		follower := b.Command("logs", "-f", "talker")
		pipe, err := follower.StdoutPipe()
		check(t, err)
		check(t, follower.Start())
		b.await("the output is shared", func() bool { return b.output("talker", 1) != "" })
		screen := bufio.NewReader(pipe)
		line, err := screen.ReadString('\n')
		check(t, err)
		same(t, "output during the run", line, "early\n")

		c.release()
		rest, err := io.ReadAll(screen)
		check(t, err)
		same(t, "the rest", string(rest), "late\n")
		check(t, follower.Wait())
	})
}
