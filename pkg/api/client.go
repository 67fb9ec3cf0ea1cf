package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
)

// Credentials are what a client presents.
type Credentials struct {
	// Token is a Tickrun token.
	Token string
	// IdentityToken is for a platform in front of the node, such as Cloud
	// Run's IAM. It takes Authorization, and Token moves to Tickrun-Token.
	IdentityToken string
}

// Connect returns a client of the node at baseURL. Its methods return a reply
// only if it is a node's own 2xx; a node's refusal is a *Problem. Redirects
// are not followed, so the token goes nowhere else. Calls have no deadline
// but their context's, since a tick or a run may take hours.
func Connect(baseURL string, credentials Credentials) (*ClientWithResponses, error) {
	u, err := url.Parse(baseURL)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("%q is not a node's URL; write one such as http://127.0.0.1:8080", baseURL)
	}
	return NewClientWithResponses(baseURL, WithHTTPClient(&doer{credentials, http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}))
}

type doer struct {
	Credentials
	client http.Client
}

func (d *doer) Do(req *http.Request) (*http.Response, error) {
	switch {
	case d.IdentityToken != "":
		req.Header.Set("Authorization", "Bearer "+d.IdentityToken)
		req.Header.Set(TokenHeader, d.Token)
	case d.Token != "":
		req.Header.Set("Authorization", "Bearer "+d.Token)
	}
	resp, err := d.client.Do(req)
	if err != nil {
		return nil, err
	}
	fromNode := resp.Header.Get(VersionHeader) != ""
	if fromNode && resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}
	defer resp.Body.Close()
	if target, err := resp.Location(); err == nil {
		return nil, fmt.Errorf("%s redirects to %s://%s; if that is the node, use its address", req.URL.Host, target.Scheme, target.Host)
	}
	problem := new(Problem)
	if !fromNode || json.NewDecoder(resp.Body).Decode(problem) != nil {
		return nil, fmt.Errorf("%s answered %d %s, but not as a Tickrun node; check the URL and any proxy in front of it",
			req.URL.Host, resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return nil, problem
}
