//go:build !windows

package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/auth"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

func TestLocalTokenIsOnlyForLoopback(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	path, err := auth.LocalTokenPath()
	if err == nil {
		_, err = auth.Local(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	for host, local := range map[string]bool{
		"127.0.0.1": true, "::1": true, "localhost": true,
		"192.0.2.1": false, "0.0.0.0": false, "localhost.example": false, "127.0.0.1.example": false,
	} {
		token, _, err := findToken(host, func(string) (string, bool) { return "", false })
		if (token != "") != local || (err == nil) != local {
			t.Errorf("%s: got token %q and error %v", host, token, err)
		}
	}
}

func TestALocalNodeNeedsNoToken(t *testing.T) {
	t.Parallel()
	n := nodes.Start(t, nodes.Options{NoToken: true})
	expect(t, n.Taskctl("status"), "local (admin)")

	stranger := n.Command("status")
	stranger.Env = append(stranger.Env, "HOME="+t.TempDir())
	said, _ := stranger.CombinedOutput()
	expect(t, string(said), "There is no local token", "TICKRUN_TOKEN")
}

func TestAnAbsentNodeIsExplained(t *testing.T) {
	t.Parallel()
	// A connected socket holds its port, so no other server can come to listen there.
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	n := nodes.Start(t, nodes.Options{})
	for address, want := range map[string]string{
		"http://" + conn.LocalAddr().String(): "trigger --self-tick",
		server.URL:                            "not as a Tickrun node",
	} {
		cmd := n.Command("list")
		cmd.Env = append(cmd.Env, "TICKRUN_URL="+address)
		said, _ := cmd.CombinedOutput()
		expect(t, string(said), want)
		if code := cmd.ProcessState.ExitCode(); code != exitFailed {
			t.Errorf("exit code %d", code)
		}
	}
}

type silentNode struct{}

func (silentNode) Do(req *http.Request) (*http.Response, error) {
	select {
	case <-req.Context().Done():
		return nil, req.Context().Err()
	case <-time.After(time.Hour):
		return &http.Response{Body: http.NoBody}, nil
	}
}

func TestOnlyLongWorkMayTakeLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := api.NewClientWithResponses("http://node", api.WithHTTPClient(&explainer{next: silentNode{}}))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := client.GetStatusWithResponse(t.Context()); err == nil {
			t.Error("status waited for an hour")
		}
		if _, err := client.TickWithResponse(unhurried(t.Context()), nil); err != nil {
			t.Errorf("a tick was given up: %v", err)
		}
	})
}

// behind puts a proxy in front of a node, and returns taskctl's setting for it.
func behind(t *testing.T, n *nodes.Node, serve func(http.ResponseWriter, *http.Request, http.Handler)) string {
	target, err := url.Parse(n.URL)
	if err != nil {
		t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, forward) }))
	t.Cleanup(proxy.Close)
	return "TICKRUN_URL=" + proxy.URL
}

func TestIdentityTokenGoesBesideOurOwn(t *testing.T) {
	t.Parallel()
	n := nodes.Start(t, nodes.Options{})
	gate := behind(t, n, func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if r.Header.Get("Authorization") != "Bearer who-i-am" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		node.ServeHTTP(w, r)
	})
	expiredAtFirst := "mkdir '" + n.Dir + "/asked' 2>/dev/null && echo expired || echo who-i-am"
	for command, want := range map[string]string{
		"echo who-i-am":            "(admin)",
		expiredAtFirst:             "(admin)",
		"":                         "403",
		"echo log in first; false": "TICKRUN_IDENTITY_COMMAND: exit status 1",
		"echo two words":           "the token alone",
	} {
		cmd := n.Command("status")
		cmd.Env = append(cmd.Env, gate, "TICKRUN_IDENTITY_COMMAND="+command)
		said, _ := cmd.CombinedOutput()
		expect(t, string(said), want)
	}
}

func TestRunOutlastsAProxyThatHangsUp(t *testing.T) {
	t.Parallel()
	n := nodes.Start(t, nodes.Options{})
	n.Taskctl("add", "slow", "--dir", n.Dir, "--command", "echo begun; until [ -e go ]; do sleep 0.1; done; echo ended")
	hangUp := make(chan struct{})
	impatient := behind(t, n, func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if r.Method == http.MethodGet {
			node.ServeHTTP(w, r)
			return
		}
		go node.ServeHTTP(httptest.NewRecorder(), r.Clone(t.Context()))
		select {
		case <-hangUp:
		case <-t.Context().Done():
		}
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	var seen transcript
	cmd := n.Command("run", "slow")
	cmd.Env, cmd.Stdout = append(cmd.Env, impatient), &seen
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "output shows", func() bool { return seen.String() != "" })
	hangUp <- struct{}{}
	if err := os.WriteFile(filepath.Join(n.Dir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil || seen.String() != "begun\nended\n" {
		t.Errorf("got %q and %v", &seen, err)
	}
}

func expect(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
