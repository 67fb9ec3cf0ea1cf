package databases_test

import (
	"database/sql"
	"os"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/dburl"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestMain(m *testing.M) { os.Exit(databases.Main(m)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, url string) *sql.DB {
	db := must(databases.Open(url))
	t.Cleanup(func() { db.Close() })
	return db
}

func ask(t *testing.T, db *sql.DB, query string) (answer string) {
	t.Helper()
	if err := db.QueryRow(query).Scan(&answer); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return answer
}

func eachShared(t *testing.T, test func(t *testing.T, create func(testing.TB) string)) {
	t.Parallel()
	servers := map[string]func(testing.TB) string{"postgres": databases.Postgres, "mysql": databases.MySQL}
	for name, create := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create)
		})
	}
}

func TestDatabasesAreApartAndGoWithTheirTest(t *testing.T) {
	eachShared(t, func(t *testing.T, create func(testing.TB) string) {
		must(open(t, create(t)).Exec("CREATE TABLE marks (n INT)"))
		var url string
		t.Run("second", func(t *testing.T) {
			url = create(t)
			must(open(t, url).Exec("CREATE TABLE marks (n INT)"))
		})
		if open(t, url).Ping() == nil {
			t.Error("the database outlived its test")
		}
	})
}

func TestWrongPasswordIsRefused(t *testing.T) {
	eachShared(t, func(t *testing.T, create func(testing.TB) string) {
		url := create(t)
		password, _ := must(dburl.Split(url)).User.Password()
		if open(t, strings.Replace(url, password+"@", "wrong@", 1)).Ping() == nil {
			t.Error("a wrong password got in")
		}
	})
}

func TestMySQLIsLatin1(t *testing.T) {
	t.Parallel()
	if got := ask(t, open(t, databases.MySQL(t)), "SELECT @@character_set_database"); got != "latin1" {
		t.Errorf("got %s", got)
	}
}

func TestPgBouncerSharesServerConnections(t *testing.T) {
	t.Parallel()
	url := databases.PgBouncer(t, databases.Postgres(t)) + "&default_query_exec_mode=exec"
	const query = "SELECT pg_backend_pid()"
	if first, second := ask(t, open(t, url), query), ask(t, open(t, url), query); first != second {
		t.Errorf("two idle clients hold the backends %s and %s; want one", first, second)
	}
}
