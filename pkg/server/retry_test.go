package server_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/engine"
	"github.com/tickrun/tickrun/pkg/service/servicetest"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestClientLeavesADrainingNodeForAnother(t *testing.T) {
	t.Parallel()
	database := databases.SQLite(t)
	draining := startOn(t, database, servicetest.Options{})
	healthy := startOn(t, database, servicetest.Options{Engine: engine.Options{Node: "beta"}})
	healthy.define(`{"name": "job", "command": "true"}`)
	draining.Engine.Drain()
	// The first connection leads to the draining node for as long as it lasts.
	var first string
	var choose sync.Once
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		choose.Do(func() { first = r.In.RemoteAddr })
		r.SetURL(must(url.Parse(healthy.url)))
		if r.In.RemoteAddr == first {
			r.SetURL(must(url.Parse(draining.url)))
		}
	}})
	defer balancer.Close()

	client := must(api.Connect(balancer.URL, api.Credentials{Token: servicetest.AdminToken}))
	reply, err := client.RunTaskWithResponse(t.Context(), "job", &api.RunTaskParams{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "node", reply.JSON200.Node, "beta")
	equal(t, "runs", healthy.task("job").RunNumber, 1)
}

func TestClientRepeatsOnlyWhatHadNoEffectAndNotForEver(t *testing.T) {
	t.Parallel()
	for header, want := range map[string]int64{"Retry-After": 1, api.TryAgainHeader: 7} {
		var requests atomic.Int64
		node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ContentLength > 0 {
				requests.Add(1)
			}
			w.Header().Set(api.VersionHeader, "dev")
			w.Header().Set(header, "1")
			http.Error(w, `{"status": 503, "detail": "not now"}`, http.StatusServiceUnavailable)
		}))
		defer node.Close()
		client := must(api.Connect(node.URL, api.Credentials{}))
		_, err := client.PauseTaskWithResponse(t.Context(), "job", api.PauseRequest{Reason: "disk"})
		equal(t, "error", err.Error(), "not now")
		equal(t, "requests with "+header, requests.Load(), want)
	}
}
