package store

import (
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/dburl"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// twoHosts is the URL second, with the host of first before its own.
func twoHosts(first, second string) string {
	host := must(dburl.Split(second)).Host
	return strings.Replace(second, host, must(dburl.Split(first)).Host+","+host, 1)
}

func TestTwoHostsLeadToThePrimary(t *testing.T) {
	t.Parallel()
	databases.NeedPostgres(t)
	primary := must(databases.StartPostgres(databases.Options{Replicas: true}))
	t.Cleanup(primary.Stop)
	url := must(primary.NewDatabase())
	standby := must(primary.StartReplica())
	t.Cleanup(standby.Stop)
	toPrimary, silentHost := must(databases.NewProxy(url)), must(databases.NewProxy(url))
	t.Cleanup(toPrimary.Close)
	t.Cleanup(silentHost.Close)
	silentHost.Drop()

	open(t, twoHosts(standby.URL(url), url)).define(minutely("past a standby"))
	open(t, twoHosts(silentHost.URL, url)).define(minutely("past a silent host"))

	wrong := strings.Replace(twoHosts(silentHost.URL, url), "@", "x@", 1)
	if _, err := Open(t.Context(), Options{URL: wrong}); err == nil || IsTemporary(err) {
		t.Errorf("a wrong password: got %v, want an error that does not pass", err)
	}
	if _, err := Open(t.Context(), Options{URL: twoHosts(standby.URL(url), silentHost.URL)}); !IsTemporary(err) {
		t.Errorf("no primary yet: got %v, want an error that may pass", err)
	}

	f := open(t, twoHosts(toPrimary.URL, standby.URL(url)))
	f.define(minutely("before"))
	f.check(standby.CatchUp())
	toPrimary.Drop()
	f.check(standby.Promote())
	testkit.Eventually(t, "the promoted standby takes writes", func() bool { return f.Probe(t.Context()) == nil })
	f.define(minutely("after"))
	want(t, "tasks", ask(outsider(t, standby.URL(url)), "SELECT COUNT(*) FROM tickrun_tasks"), "4")
}
