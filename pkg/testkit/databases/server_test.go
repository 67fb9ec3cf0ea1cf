package databases_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/dburl"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

type kind struct {
	need  func(testing.TB)
	start func(databases.Options) (*databases.Server, error)
}

func eachKind(t *testing.T, test func(*testing.T, kind)) {
	t.Parallel()
	for name, k := range map[string]kind{
		"postgres": {databases.NeedPostgres, databases.StartPostgres},
		"mysql":    {databases.NeedMySQL, databases.StartMySQL},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k.need(t)
			test(t, k)
		})
	}
}

func isGone(server string, folder string) bool {
	conn, dialErr := net.Dial("tcp", must(dburl.Split(server)).Host)
	if dialErr == nil {
		conn.Close()
	}
	_, statErr := os.Stat(folder)
	return dialErr != nil && os.IsNotExist(statErr)
}

func TestRestartKeepsOnlyWhatWasCommitted(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		server := must(k.start(databases.Options{TLS: true}))
		defer server.Stop()
		url := must(server.NewDatabase())
		db := open(t, url)
		must(db.Exec("CREATE TABLE marks (n INT)"))
		must(db.Exec("INSERT INTO marks VALUES (1)"))
		tx := must(db.Begin())
		must(tx.Exec("INSERT INTO marks VALUES (2)"))

		if err := server.Restart(); err != nil {
			t.Fatal(err)
		}

		if tx.Commit() == nil {
			t.Error("a transaction outlived the crash")
		}
		for _, way := range []string{url, server.SocketURL(url), server.TLSURL(url)} {
			if got := ask(t, open(t, way), "SELECT SUM(n) FROM marks"); got != "1" {
				t.Errorf("%s: the sum is %s, want 1", way, got)
			}
		}
		server.Stop()
		if !isGone(url, filepath.Dir(server.Certificates.CA)) {
			t.Error("the server or its folder outlived Stop")
		}
	})
}

func TestServerDiesWithItsTestBinary(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		if os.Getenv("PANIC_WITH_SERVER") != "" {
			server := must(k.start(databases.Options{Durable: true, TLS: true}))
			fmt.Println(must(server.NewDatabase()), filepath.Dir(server.Certificates.CA))
			panic("on purpose")
		}
		child := exec.Command(os.Args[0], "-test.run="+t.Name())
		child.Env = append(os.Environ(), "PANIC_WITH_SERVER=1")
		output, err := child.CombinedOutput()
		if !bytes.Contains(output, []byte("panic: on purpose")) {
			t.Fatalf("%v: %s", err, output)
		}
		words := strings.Fields(string(output))
		testkit.Eventually(t, "the server is gone", func() bool { return isGone(words[0], words[1]) })
	})
}
