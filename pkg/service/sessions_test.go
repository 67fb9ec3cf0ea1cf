package service_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/auth"
	"github.com/tickrun/tickrun/pkg/service"
	"github.com/tickrun/tickrun/pkg/service/servicetest"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func wantEnded(t *testing.T, n *servicetest.Node, secret, why string) {
	t.Helper()
	if _, err := n.AuthenticateSession(t.Context(), secret); statusOf(err) != http.StatusUnauthorized {
		t.Errorf("%s: got %v, want 401", why, err)
	}
}

func newCode(t *testing.T, n *servicetest.Node) string {
	caller := must(n.Authenticate(t.Context(), servicetest.ReadToken))
	return strings.TrimPrefix(must(n.CreateSignInCode(t.Context(), caller)).Path, service.SignInPath+"#code=")
}

func TestSessionHoldsOnEveryNodeAndEndsWithItsToken(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) {
		ctx := t.Context()
		a, b := servicetest.Start(t, url, servicetest.Options{}), servicetest.Start(t, url, servicetest.Options{})
		request := api.TokenRequest{Name: "on call", Role: auth.Operator}
		named := must(a.SignIn(ctx, must(a.CreateToken(ctx, admin, request)).Token))
		static := must(a.SignIn(ctx, servicetest.AdminToken))

		if c := must(b.AuthenticateSession(ctx, named.Secret)); c.Name != "on call" || c.Role != auth.Operator {
			t.Errorf("named: got %+v", c)
		}
		if c := must(b.AuthenticateSession(ctx, static.Secret)); c.Role != auth.Admin {
			t.Errorf("static: got %+v", c)
		}

		if err := a.RevokeToken(ctx, admin, "on call"); err != nil {
			t.Fatal(err)
		}
		must(a.CreateToken(ctx, admin, request))
		wantEnded(t, b, named.Secret, "revoked, and its name used again")
		restarted := servicetest.Start(t, url, servicetest.Options{AdminToken: "a-new-admin-token"})
		wantEnded(t, restarted, static.Secret, "TICKRUN_TOKEN changed")
		if err := a.SignOut(ctx, static.Secret); err != nil {
			t.Fatal(err)
		}
		wantEnded(t, b, static.Secret, "signed out")
	})
}

func TestSignInCodeWorksOnceOnAnyNode(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, url string) {
		a, b := servicetest.Start(t, url, servicetest.Options{}), servicetest.Start(t, url, servicetest.Options{})
		code := newCode(t, a)
		wantEnded(t, b, code, "a code is not a session")

		var sessions atomic.Int64
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() {
				session, err := b.RedeemSignInCode(t.Context(), code)
				if err == nil && must(a.AuthenticateSession(t.Context(), session.Secret)).Role == auth.Read {
					sessions.Add(1)
				} else if statusOf(err) != http.StatusUnauthorized {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if sessions.Load() != 1 {
			t.Errorf("one code gave %d sessions", sessions.Load())
		}
	})
}

func TestCodesSessionsAndTokensExpire(t *testing.T) {
	t.Parallel()
	n, ctx := start(t), t.Context()
	request := api.TokenRequest{Name: "guest", Role: auth.Read, ExpiresIn: task.Duration(time.Hour)}
	token := must(n.CreateToken(ctx, admin, request)).Token
	code, guest, static := newCode(t, n), must(n.SignIn(ctx, token)), must(n.SignIn(ctx, servicetest.ReadToken))

	n.Advance(time.Hour)
	if _, err := n.RedeemSignInCode(ctx, code); statusOf(err) != http.StatusUnauthorized {
		t.Errorf("old code: got %v", err)
	}
	_, err := n.Authenticate(ctx, token)
	if statusOf(err) != http.StatusUnauthorized || !strings.Contains(err.Error(), "expired") {
		t.Errorf("old token: got %v", err)
	}
	wantEnded(t, n, guest.Secret, "its token expired")
	must(n.AuthenticateSession(ctx, static.Secret))

	n.Advance(7 * 24 * time.Hour)
	wantEnded(t, n, static.Secret, "a week later")
}

func TestTickTokenCannotSignIn(t *testing.T) {
	t.Parallel()
	if _, err := start(t).SignIn(t.Context(), servicetest.TickToken); statusOf(err) != http.StatusForbidden {
		t.Errorf("got %v", err)
	}
}
