package main_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/dburl"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

func TestTenNodesStartAtOnceOnAnEmptyDatabase(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *cluster) {
		file := c.write("tasks.yaml", `tasks: [{name: shared, command: date}]`)
		var ten []*node
		for i := range 10 {
			ten = append(ten, c.launch(fmt.Sprint("node-", i), "--tasks", file))
		}
		for _, n := range ten {
			n.AwaitListening()
			n.get("/ready")
		}
		same(t, "nodes", len(ten[0].status().Nodes), 10)
		same(t, "versions of the task that each applied", ten[0].task("shared").Version, 1)
	})
}

func split(t testing.TB, url string) dburl.Parts {
	t.Helper()
	parts, err := dburl.Split(url)
	check(t, err)
	return parts
}

func password(t testing.TB, url string) string {
	t.Helper()
	password, set := split(t, url).User.Password()
	if !set {
		t.Skip("the database's URL has no password")
	}
	return password
}

// checkOutage ends one run during an outage, and keeps another going through it.
func checkOutage(t *testing.T, c *cluster, begin, end func()) {
	n := c.start("a")
	n.apply(`tasks:
- {name: ends, command: ". $WORK/hold; echo done"}
- {name: goes-on, command: "until [ -e $WORK/healed ]; do sleep 0.2; done"}`)
	n.begin("goes-on")
	n.begin("ends")
	c.awaitMark("start ends#1")

	begin()
	c.release()
	c.awaitMark("end ends#1")
	n.await("the node's last look at the database has expired", func() bool {
		status, _ := n.request("", http.MethodGet, "/ready")
		return status != http.StatusOK
	})
	replies := n.answers(http.StatusServiceUnavailable, http.MethodPost, "/tick") +
		n.answers(http.StatusServiceUnavailable, http.MethodGet, "/ready")
	n.get("/health")
	says(t, n.get("/metrics"), "tickrun_database_up 0\n")
	end()

	n.await("the node is ready again", func() bool {
		status, _ := n.request("", http.MethodGet, "/ready")
		return status == http.StatusOK
	})
	c.write("healed", "")
	same(t, "outcomes", outcomes([]task.Run{n.awaitRun("ends", 1), n.awaitRun("goes-on", 1), n.run("ends")}),
		[]task.Outcome{task.Succeeded, task.Succeeded, task.Succeeded})
	same(t, "output", n.output("ends", 1), "done\n")
	same(t, "a tick", n.tick(), api.TickResult{})
	hides(t, "the log or a reply", n.Log()+replies, password(t, c.url))
}

func TestRunsRideOutACutDatabase(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *cluster) {
		proxy := c.proxy()
		checkOutage(t, c.at(proxy.URL), proxy.Cut, func() {
			time.Sleep(5 * time.Second) // long enough for many attempts to fail
			proxy.Heal()
		})
	})
}

func TestRunsRideOutAStalledDatabase(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *cluster) {
		proxy := c.proxy()
		checkOutage(t, c.at(proxy.URL), proxy.Stall, proxy.Heal)
	})
}

func TestPrivateServer(t *testing.T) {
	t.Parallel()
	for kind, private := range map[string]struct {
		need  func(testing.TB)
		start func(databases.Options) (*databases.Server, error)
	}{"postgres": {databases.NeedPostgres, databases.StartPostgres},
		"mysql": {databases.NeedMySQL, databases.StartMySQL}} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			private.need(t)
			server, err := private.start(databases.Options{TLS: true})
			check(t, err)
			t.Cleanup(server.Stop)
			plain, err := server.NewDatabase()
			check(t, err)

			t.Run("is reached by TLS and by its socket", func(t *testing.T) {
				secure, local := newCluster(t, server.TLSURL(plain)).start("a"), newCluster(t, server.SocketURL(plain)).start("b")
				secure.apply(`tasks: [{name: shared, command: date}]`)
				same(t, "outcome", local.run("shared").Outcome, task.Succeeded)
			})
			t.Run("is not trusted without its authority", func(t *testing.T) {
				verified, _, _ := strings.Cut(server.TLSURL(plain), "&")
				says(t, exits(t, 1, trigger(t, nil, "--database", verified)), "x509")
			})
			t.Run("may crash under runs", func(t *testing.T) {
				checkOutage(t, newCluster(t, plain), server.Crash, func() { check(t, server.Restart()) })
			})
		})
	}
}

func TestBehindPgBouncer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, databases.PgBouncer(t, databases.Postgres(t))+"&default_query_exec_mode=exec")
	checkOneRunASlot(t, c)
	checkAnyText(t, c)
}

// checkAnyText stores names, errors and output that latin1 cannot spell.
func checkAnyText(t *testing.T, c *cluster) {
	const name, twin, words = "备份 🚀 100%? a", "备份 🚀 100%? A", "每晚 😀 naïve"
	n := c.start("节点")
	n.apply(`tasks:
- {name: %q, description: %[3]q, tags: [%[3]q], group: %[3]q, command: 'printf "\0\377😀\344\270"'}
- {name: %[2]q, dir: %[3]q, command: date}`, name, twin, words)

	same(t, "node", n.run(name).Node, "节点")
	same(t, "output", n.Taskctl("logs", name), "\x00\xff😀\xe4\xb8")
	says(t, n.run(twin).Error, words)
	n.Taskctl("pause", name, "--reason", words)
	stored := n.task(name)
	same(t, "description and reason", [2]string{stored.Description, stored.Pause.Reason}, [2]string{words, words})
	says(t, n.Taskctl("list", "--tag", words), name)
	says(t, n.Taskctl("list", "份 🚀"), name, twin)
	says(t, n.Taskctl("audit", name), words)
	same(t, "the metric", n.metrics()[`tickrun_task_failures_total{task="`+twin+`"}`], 1)
}

// MySQL's test databases are latin1 already.
func TestAnyTextIsStored(t *testing.T) { onEachDatabase(t, checkAnyText) }

func TestAnyTextIsStoredInALatin1Postgres(t *testing.T) {
	t.Parallel()
	c := newCluster(t, databases.Postgres(t))
	name := split(t, c.url).Name
	c.execute("CREATE DATABASE " + name + "_latin1 TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")
	t.Cleanup(func() { c.execute("DROP DATABASE " + name + "_latin1 WITH (FORCE)") })
	checkAnyText(t, c.at(strings.Replace(c.url, name, name+"_latin1", 1)))
}

func TestNoErrorShowsTheDatabasePassword(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *cluster) {
		const wrong = "hunter2"
		right, parts := password(t, c.url), split(t, c.url)
		with := func(password string) string { return strings.Replace(c.url, right, password, 1) }
		away := c.proxy()
		away.Cut()
		for why, url := range map[string]string{
			"a wrong password":    with(url.PathEscape(wrong + "/@")),
			"an unescaped slash":  with(wrong + "/" + wrong),
			"a bare percent sign": with(wrong + "%zz"),
			"a missing database":  strings.Replace(c.url, parts.Name, "absent", 1),
			"an unknown option":   c.url + "&colour=blue",
			"an unknown kind":     strings.Replace(c.url, parts.Scheme, "oracle", 1),
			"a driver's own form": fmt.Sprintf("tickrun:%s@tcp(%s)/%s", right, parts.Host, parts.Name),
		} {
			hides(t, "the error of "+why, exits(t, 1, trigger(t, nil, "--database", url)), right, wrong)
		}
		hides(t, "the error of a copy", exits(t, 1, trigger(t, nil, "copy", "--from", c.url, "--to", away.URL)), right)
		hides(t, "the help", exits(t, 0,
			trigger(t, []string{"TICKRUN_DATABASE=" + c.url, "TICKRUN_TOKEN=" + nodes.Token}, "--help")), right, nodes.Token)
	})
}
