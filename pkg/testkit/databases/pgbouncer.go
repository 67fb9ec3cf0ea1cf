package databases

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/tickrun/tickrun/pkg/dburl/pgurl"
	"github.com/tickrun/tickrun/pkg/testkit"
)

// Round robin hands each transaction to another server connection when it can,
// which shows up whatever counts on keeping one.
const pgBouncerSettings = `[databases]
* = host=%s port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
server_round_robin = 1
max_client_conn = 500
`

// PgBouncer puts a PgBouncer in transaction mode before a PostgreSQL database
// until the test ends. The URL that it returns does not set
// default_query_exec_mode: that is for the test to add, after an &.
func PgBouncer(t testing.TB, url string) string {
	t.Helper()
	program := testkit.Need(t, "pgbouncer", "/usr/sbin/pgbouncer")
	config, err := pgurl.Postgres(url)
	if err != nil {
		t.Fatal(err)
	}
	box, err := newSandbox(syscall.SIGKILL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(box.remove)
	var pooled string
	err = onFreePort(func(port string) error {
		pooled = plainURL(url, loopback(port))
		if err := errors.Join(
			box.write("users.txt", fmt.Sprintf("%q %q\n", config.User, config.Password)),
			box.write("pgbouncer.ini", fmt.Sprintf(pgBouncerSettings, config.Host, config.Port, port)),
		); err != nil {
			return err
		}
		return box.serve([]string{program, "pgbouncer.ini"}, pooled)
	})
	if err != nil {
		t.Fatal(err)
	}
	return pooled
}
