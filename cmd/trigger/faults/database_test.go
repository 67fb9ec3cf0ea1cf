package faults

import (
	"context"

	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// outage is a way for the database to fail all nodes at once.
type outage func(*cluster) (end func())

func serverDown(c *cluster) (end func()) {
	c.server.Crash()
	return func() { c.expectNo(c.server.Restart()) }
}

// tablesLocked leaves the database answering reads, as a dump does.
func tablesLocked(c *cluster) (end func()) {
	end = func() {}
	c.insist("lock the tables", func(context.Context) error {
		unlock, err := databases.LockTables(c.t.Context(), c.url)
		if err == nil {
			end = unlock
		}
		return err
	})
	return end
}

// crashUnsaved returns a crash that loses what is committed from now on.
func (c *cluster) crashUnsaved() (strike func()) {
	c.expectNo(c.server.StopSaving())
	return func() { c.expectNo(c.server.Restart()) }
}

// failOver returns a failover to a replica that receives nothing from now on.
// It calls meanwhile when the nodes are routed to the replica, before it is promoted.
func (c *cluster) failOver(meanwhile func()) (strike func()) {
	replica, err := c.server.StartReplica()
	if err != nil {
		c.expectNo(err)
		return func() {}
	}
	c.t.Cleanup(replica.Stop)
	c.expectNo(replica.Lag())
	return func() {
		c.server.Crash()
		c.server, c.url = replica.Server, replica.URL(c.url)
		c.eachProxy(func(p *databases.Proxy) { c.expectNo(p.Redirect(c.url)) })
		meanwhile()
		// Nodes must not write before loseCommits has seen what is left.
		c.eachProxy((*databases.Proxy).Cut)
		c.expectNo(replica.Promote())
	}
}

// expectNo is for the suite's own steps, which any goroutine may take.
func (c *cluster) expectNo(err error) {
	if err != nil {
		c.t.Helper()
		c.t.Error(err)
	}
}
