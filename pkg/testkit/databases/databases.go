// Package databases gives tests real databases: throwaway servers on loopback,
// started from the installed programs, and a proxy that breaks connections.
//
//	TICKRUN_TEST_POSTGRES  a server's URL, used in place of a shared throwaway one
//	TICKRUN_TEST_MYSQL     the same for MySQL; both users must be able to create databases
//	TICKRUN_TEST_MYSQLD    the path of the mysqld to start, in place of the installed one
package databases

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// shared is the one server of a kind that a test binary's tests use together.
type shared struct {
	variable string
	need     func(testing.TB)
	start    func(Options) (*Server, error)

	once   sync.Once
	server *Server
	err    error
}

var (
	sharedPostgres = shared{variable: "TICKRUN_TEST_POSTGRES", need: NeedPostgres, start: StartPostgres}
	sharedMySQL    = shared{variable: "TICKRUN_TEST_MYSQL", need: NeedMySQL, start: StartMySQL}
)

// Main runs the tests, then stops the servers that they started.
func Main(m *testing.M) int {
	code := m.Run()
	for _, server := range []*Server{sharedPostgres.server, sharedMySQL.server} {
		if server != nil {
			server.Stop()
		}
	}
	return code
}

// Each runs a test on an empty database of each kind, in parallel.
func Each(t *testing.T, test func(t *testing.T, url string)) {
	for _, kind := range []struct {
		name   string
		create func(testing.TB) string
	}{{"sqlite", SQLite}, {"postgres", Postgres}, {"mysql", MySQL}} {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			test(t, kind.create(t))
		})
	}
}

// SQLite returns the path of a database file that does not exist yet.
func SQLite(t testing.TB) string {
	return filepath.Join(t.TempDir(), "tickrun.db")
}

// Postgres returns the URL of an empty database that lasts as long as the test.
func Postgres(t testing.TB) string {
	t.Helper()
	return sharedPostgres.database(t)
}

// MySQL returns the URL of an empty database that lasts as long as the test.
// Its character set is latin1, as an old application's would be.
func MySQL(t testing.TB) string {
	t.Helper()
	return sharedMySQL.database(t)
}

func (s *shared) database(t testing.TB) string {
	t.Helper()
	serverURL := os.Getenv(s.variable)
	if serverURL == "" {
		s.need(t)
		s.once.Do(func() { s.server, s.err = s.start(Options{}) })
		if s.err != nil {
			t.Fatal(s.err)
		}
		serverURL = s.server.url
	}
	url, err := createDatabase(serverURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dropDatabase(serverURL, url); err != nil {
			t.Logf("the test's database is left behind: %v", err)
		}
	})
	return url
}
