package request

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/sync/singleflight"
)

const (
	tokenMargin  = 3 * time.Minute // a token this close to its expiry is fetched anew
	tokenTimeout = 30 * time.Second
)

// googleTokens caches the ID tokens of the node's service account, by audience.
type googleTokens struct {
	fetches singleflight.Group
	mu      sync.Mutex
	tokens  map[string]googleToken
}

type googleToken struct {
	text    string
	expires time.Time
}

func (t googleToken) fresh() bool { return time.Until(t.expires) > tokenMargin }

func newGoogleTokens() *googleTokens { return &googleTokens{tokens: map[string]googleToken{}} }

func (g *googleTokens) get(ctx context.Context, audience string) (string, error) {
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case fetched := <-g.fetches.DoChan(audience, func() (any, error) { return g.cachedOrNew(audience) }):
		return fetched.Val.(string), fetched.Err
	}
}

// cachedOrNew serves every run that waits for it, so none of them can cancel it.
func (g *googleTokens) cachedOrNew(audience string) (string, error) {
	g.mu.Lock()
	token := g.tokens[audience]
	g.mu.Unlock()
	if token.fresh() {
		return token.text, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), tokenTimeout)
	defer cancel()
	text, err := metadata.GetWithContext(ctx,
		"instance/service-accounts/default/identity?format=full&audience="+url.QueryEscape(audience))
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if err != nil {
		return "", err
	}
	token, err = parseToken(strings.TrimSpace(text))
	if err != nil {
		return "", err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.tokens, func(_ string, t googleToken) bool { return !t.fresh() })
	g.tokens[audience] = token
	return token.text, nil
}

// parseToken reads a JWT's expiry. Checking its signature is the target's job.
func parseToken(text string) (googleToken, error) {
	var claims struct{ Exp int64 }
	if parts := strings.Split(text, "."); len(parts) == 3 {
		payload, err := base64.RawURLEncoding.DecodeString(parts[1])
		if err == nil && json.Unmarshal(payload, &claims) == nil {
			return googleToken{text, time.Unix(claims.Exp, 0)}, nil
		}
	}
	return googleToken{}, errors.New("the metadata server's reply is not a token")
}
