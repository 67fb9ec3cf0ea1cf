package api_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/api"
)

func statusFrom(t *testing.T, credentials api.Credentials, handler http.HandlerFunc) error {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	client, err := api.Connect(server.URL, credentials)
	if err != nil {
		t.Fatal(err)
	}
	_, err = client.GetStatusWithResponse(t.Context())
	return err
}

func TestIdentityTokenMovesOursToItsOwnHeader(t *testing.T) {
	for identity, want := range map[string][2]string{"": {"Bearer ours", ""}, "platform": {"Bearer platform", "ours"}} {
		credentials := api.Credentials{Token: "ours", IdentityToken: identity}
		err := statusFrom(t, credentials, func(w http.ResponseWriter, r *http.Request) {
			if got := [2]string{r.Header.Get("Authorization"), r.Header.Get(api.TokenHeader)}; got != want {
				t.Errorf("headers: got %q, want %q", got, want)
			}
			w.Header().Set(api.VersionHeader, "dev")
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestAnExpiredIdentityIsRenewedOnce(t *testing.T) {
	bodies := make(chan string, 2)
	platform := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer fresh" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		w.Header().Set(api.VersionHeader, "dev")
	}))
	defer platform.Close()
	renewals := 0
	renew := func() (string, error) {
		renewals++
		return "fresh", nil
	}
	client, err := api.Connect(platform.URL, api.Credentials{IdentityToken: "expired", RenewIdentity: renew})
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if _, err := client.PauseTaskWithResponse(t.Context(), "backup", api.PauseRequest{Reason: "disk"}); err != nil {
			t.Fatal(err)
		}
		if body := <-bodies; body != `{"reason":"disk"}` || renewals != 1 {
			t.Errorf("got the body %s after %d renewals", body, renewals)
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	second := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the second server was called")
	}))
	defer second.Close()
	redirect := http.RedirectHandler(second.URL, http.StatusTemporaryRedirect)
	err := statusFrom(t, api.Credentials{Token: "ours"}, redirect.ServeHTTP)
	if err == nil || !strings.Contains(err.Error(), "redirects to "+second.URL) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherServersReplyIsAnError(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotFound, http.StatusBadGateway} {
		err := statusFrom(t, api.Credentials{}, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "{}", status) })
		_, isProblem := errors.AsType[*api.Problem](err)
		if err == nil || isProblem || !strings.Contains(err.Error(), "not as a Tickrun node") {
			t.Errorf("%d: got %v", status, err)
		}
	}
}

func TestConnectRefusesWhatIsNoURL(t *testing.T) {
	for _, text := range []string{"", "localhost:8080", "127.0.0.1:8080", "ftp://host", "http://"} {
		if _, err := api.Connect(text, api.Credentials{}); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
