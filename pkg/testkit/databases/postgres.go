package databases

import (
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/tickrun/tickrun/pkg/testkit"
)

// postgresPrograms adds Debian's, which are off the PATH, the newest first.
func postgresPrograms() []string {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres") // the pattern is good
	slices.Reverse(debian)
	return append([]string{"postgres"}, debian...)
}

// NeedPostgres skips the test if StartPostgres has nothing to start.
func NeedPostgres(t testing.TB) {
	t.Helper()
	testkit.Need(t, postgresPrograms()...)
}

// StartPostgres starts a private PostgreSQL server.
func StartPostgres(options Options) (*Server, error) {
	postgres, err := findProgram(postgresPrograms())
	if err != nil {
		return nil, err
	}
	// QUIT, unlike KILL, also ends the backends and frees their shared memory.
	return startServer(syscall.SIGQUIT, options, func(s *Server) error {
		box := s.sandbox
		if err := box.write("password", s.password); err != nil {
			return err
		}
		err := box.run(filepath.Join(filepath.Dir(postgres), "initdb"), "--pgdata=data", "--no-sync",
			"--username="+user, "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C")
		if err != nil {
			return err
		}
		return s.servePostgres(postgres)
	})
}

func (s *Server) servePostgres(program string) error {
	box := s.sandbox
	command := []string{program, "-D", "data", "-h", "127.0.0.1", "-k", box.dir, "--max_connections=500"}
	if !s.options.Durable {
		command = append(command, "--fsync=off", "--full_page_writes=off")
	}
	if s.options.Replicas {
		command = append(command, "--wal_keep_size=1GB")
	} else if !s.options.Durable {
		command = append(command, "--wal_level=minimal", "--max_wal_senders=0")
	}
	if s.options.TLS {
		command = append(command, "--ssl=on",
			"--ssl_cert_file="+s.Certificates.Cert, "--ssl_key_file="+s.Certificates.Key)
		s.tlsOptions = "sslmode=verify-full&sslrootcert=" + s.Certificates.CA
	}
	return onFreePort(func(port string) error {
		s.command = append(command, "-p", port)
		s.url = fmt.Sprintf("postgres://%s:%s@%s/postgres?sslmode=disable", user, s.password, loopback(port))
		s.socketOptions = "host=" + box.dir + "&port=" + port
		return s.Restart()
	})
}
