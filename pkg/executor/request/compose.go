package request

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/secret"
)

// newRequest's errors quote nothing of the URL, headers or body.
func (r *Kind) newRequest(ctx context.Context, job *executor.Job) (*http.Request, error) {
	spec, secrets := job.Spec().HTTP, job.Secrets
	target, err := secrets.Expand(spec.URL)
	if err != nil {
		return nil, fmt.Errorf("http.url: %w", err)
	}
	var body io.Reader // an empty one would halve the speed
	if spec.Body != "" {
		text, err := secrets.Expand(spec.Body)
		if err != nil {
			return nil, fmt.Errorf("http.body: %w", err)
		}
		body = strings.NewReader(text)
	}
	req, err := http.NewRequestWithContext(ctx, strings.ToUpper(spec.Method), target, body)
	if err != nil || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, errors.New("http.url is not a valid http or https URL; a secret inside it must be percent-encoded")
	}
	// net/http sends a query as it is, and a space would end the request line.
	req.URL.RawQuery = strings.ReplaceAll(req.URL.RawQuery, " ", "%20")

	names := [...]string{"User-Agent", "Tickrun-Task", "Tickrun-Run", "Tickrun-Slot", "Idempotency-Key"}
	values := []string{
		r.userAgent,
		strings.ReplaceAll(url.QueryEscape(job.Spec().Name), "+", "%20"),
		strconv.FormatInt(job.Number(), 10),
		job.SlotText(),
		idempotencyKey(job),
	}
	for i, name := range names {
		req.Header[name] = values[i : i+1 : i+1]
	}
	for name, text := range spec.Headers {
		value, err := secrets.Expand(text)
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", name, err)
		}
		if strings.EqualFold(name, "Host") {
			req.Host = value
		} else {
			req.Header.Set(name, value)
		}
	}
	return req, r.authorize(req, spec.GoogleAudience, secrets)
}

// authorize adds the URL's credentials and Google's token, and hides them from
// a server that echoes its requests.
func (r *Kind) authorize(req *http.Request, audience string, secrets *secret.Resolver) error {
	const header = "Authorization"
	if user := req.URL.User; user != nil && req.Header[header] == nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
		secrets.Hide(strings.TrimPrefix(req.Header.Get(header), "Basic "))
	}
	if audience == "" {
		return nil
	}
	token, err := r.tokens.get(req.Context(), audience)
	if err != nil {
		return fmt.Errorf("get a Google ID token, which needs a node on Google Cloud: %w", err)
	}
	secrets.Hide(token)
	if req.Header[header] == nil {
		req.Header.Set(header, "Bearer "+token)
	} else {
		req.Header.Set("X-Serverless-Authorization", "Bearer "+token)
	}
	return nil
}

// idempotencyKey is the same for all attempts at a slot. The first attempt's
// number makes it differ when a person runs the slot again.
func idempotencyKey(job *executor.Job) string {
	start := job.Start()
	// A retry that an earlier version stored has no FirstNumber, and consecutive numbers.
	first := cmp.Or(start.FirstNumber, job.Number()-int64(start.Attempt)+1)
	identity := make([]byte, 0, 128)
	identity = binary.BigEndian.AppendUint64(identity, uint64(start.Slot.Std().UnixMilli()))
	identity = binary.BigEndian.AppendUint64(identity, uint64(first))
	sum := sha256.Sum256(append(identity, job.Spec().Name...))
	return hex.EncodeToString(sum[:16])
}
