package request

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// startMetadataMock issues tokens that end in a serial number. The audience
// says how long they last.
func startMetadataMock() (host string) {
	var serial atomic.Int64
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		life, err := time.ParseDuration(strings.TrimPrefix(r.FormValue("audience"), "https://a.test/?a&life="))
		if err != nil || r.URL.Path != "/computeMetadata/v1/instance/service-accounts/default/identity" {
			http.Error(w, "no such audience", http.StatusBadRequest)
			return
		}
		claims := fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(life).Unix())
		fmt.Fprintf(w, "head.%s.%d", base64.RawURLEncoding.EncodeToString(claims), serial.Add(1))
	})).Listener.Addr().String()
}

func TestGoogleToken(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var seen sync.Map
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.Header.Get("Authorization"), true)
		fmt.Fprint(w, r.Header.Get("Authorization"), "|", r.Header.Get("X-Serverless-Authorization"))
	})
	run := func(life string, headers map[string]string) task.Result {
		return f.Run(task.Spec{HTTP: &task.HTTP{URL: url, Headers: headers, GoogleAudience: "https://a.test/?a&life=" +
			life}})
	}
	for life, tokens := range map[string]int{"1h": 1, "1m": 3} {
		seen.Clear()
		for range 3 {
			wantOutput(t, run(life, nil), "Bearer ***|")
		}
		for range seen.Range {
			tokens--
		}
		if tokens != 0 {
			t.Errorf("tokens that last %s: %d fewer than expected", life, tokens)
		}
	}
	wantOutput(t, run("1h", map[string]string{"authorization": "mine"}), "mine|Bearer ***")
	want(t, run("unknown", nil), task.Failed, "get a Google ID token")
}
