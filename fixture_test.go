package tickrun_test

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tickrun/tickrun"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

// TestMain does not call RunHelperIfAsked, like a program that wants no commands.
func TestMain(m *testing.M) { os.Exit(databases.Main(m)) }

const token = "admin-token-0123456789"

// client calls a node's API as its admin.
type client struct {
	t   *testing.T
	url string
}

// host is a program that has opened a node and serves it.
type host struct {
	*tickrun.Node
	client
}

func open(t *testing.T, o tickrun.Options) *host {
	t.Helper()
	o.Token, o.Log = token, cmp.Or(o.Log, quiet)
	node, err := tickrun.Open(t.Context(), o)
	check(t, err)
	web := httptest.NewServer(node.Handler())
	t.Cleanup(func() {
		_ = node.Close() // some tests want it to fail
		web.Close()
	})
	return &host{node, client{t, web.URL + o.PathPrefix}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// send takes a request such as "GET /v1/status", and returns the reply or the failure.
func (c client) send(request string) string {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, nil)
	check(c.t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	check(c.t, err)
	return string(body)
}

func (c client) await(request, part string) {
	c.t.Helper()
	testkit.Eventually(c.t, request+" says "+part, func() bool { return strings.Contains(c.send(request), part) })
}

func succeed(context.Context, tickrun.Run) error { return nil }
