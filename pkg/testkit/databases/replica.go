package databases

import (
	"errors"
	"path/filepath"

	"github.com/tickrun/tickrun/pkg/dburl"
)

// Replica is a PostgreSQL server that streams from another, and takes no writes
// until Promote.
type Replica struct {
	*Server
	primary *Server
}

// StartReplica starts a replica of a server that has Options.Replicas.
func (s *Server) StartReplica() (*Replica, error) {
	if !s.options.Replicas || isMySQL(s.url) {
		return nil, errors.New("a replica needs a PostgreSQL server with Options.Replicas")
	}
	// The server's other programs lie beside it, and need not be on the PATH.
	postgres, err := filepath.EvalSymlinks(s.command[0])
	if err != nil {
		return nil, err
	}
	server, err := startServer(s.sandbox.crash, s.options, func(replica *Server) error {
		replica.password = s.password
		err := replica.sandbox.run(filepath.Join(filepath.Dir(postgres), "pg_basebackup"), "--dbname="+s.url,
			"--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
		if err != nil {
			return err
		}
		return replica.servePostgres(postgres)
	})
	if err != nil {
		return nil, err
	}
	return &Replica{server, s}, nil
}

// URL turns the URL of one of the primary's databases into that of its copy.
func (r *Replica) URL(url string) string {
	own, err := dburl.Split(r.url)
	if err != nil {
		panic(err)
	}
	return rewrite(url, func(p *dburl.Parts) { p.Host = own.Host })
}

// CatchUp waits until the replica has all that the primary has committed so far.
func (r *Replica) CatchUp() error {
	var position string
	if err := query(r.primary.url, "SELECT pg_current_wal_flush_lsn()::text", &position); err != nil {
		return err
	}
	return awaitTrue(r.url, "SELECT pg_last_wal_replay_lsn() >= '"+position+"'")
}

// Lag has the replica catch up and then receive nothing more.
func (r *Replica) Lag() error {
	if err := r.CatchUp(); err != nil {
		return err
	}
	if err := r.set("primary_conninfo", ""); err != nil {
		return err
	}
	return awaitTrue(r.url, "SELECT COUNT(*) = 0 FROM pg_stat_wal_receiver")
}

// Promote makes the replica a primary, with what it has received.
func (r *Replica) Promote() error {
	if err := execute(r.url, "SELECT pg_promote(wait => false)", patience); err != nil {
		return err
	}
	return awaitTrue(r.url, "SELECT NOT pg_is_in_recovery()")
}

// set changes a setting of a PostgreSQL server, for open sessions too.
func (s *Server) set(name, value string) error {
	if err := execute(s.url, "ALTER SYSTEM SET "+name+" = '"+value+"'", patience); err != nil {
		return err
	}
	if err := execute(s.url, "SELECT pg_reload_conf()", patience); err != nil {
		return err
	}
	return awaitTrue(s.url, "SELECT current_setting('"+name+"') = '"+value+"'")
}
