package dburl_test

import (
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestMySQLTLSOptionsOnARealServer(t *testing.T) {
	databases.NeedMySQL(t)
	server, err := databases.StartMySQL(databases.Options{TLS: true})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	url, err := server.NewDatabase()
	if err != nil {
		t.Fatal(err)
	}
	address, _, _ := strings.Cut(url, "?")
	files := server.Certificates
	trusting := address + "?tls-ca=" + files.CA

	want := func(url, want string) {
		t.Helper()
		if got := connection(t, url); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
	want(address, "encrypted")
	want(address+"?tls=false", "plain")
	want(address+"?tls=SKIP-VERIFY", "encrypted")
	want(address+"?tls=true", "failed to verify certificate")
	want(server.SocketURL(url), "plain")
	want(trusting, "encrypted")
	want(strings.Replace(trusting, "127.0.0.1", "localhost", 1), "failed to verify certificate")

	db, err := databases.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec("ALTER USER tickrun REQUIRE X509"); err != nil {
		t.Fatal(err)
	}
	want(trusting, "Access denied")
	want(trusting+"&tls-cert="+files.Cert+"&tls-key="+files.Key, "encrypted")
}

// connection is "encrypted", "plain", or why there is none.
func connection(t *testing.T, url string) string {
	db, err := databases.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var name, cipher string
	if err := db.QueryRow("SHOW SESSION STATUS LIKE 'Ssl_cipher'").Scan(&name, &cipher); err != nil {
		return err.Error()
	}
	if cipher == "" {
		return "plain"
	}
	return "encrypted"
}
