// Package request runs HTTP tasks.
package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tickrun/tickrun/pkg/egress"
	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/task"
)

var errHungUp = errors.New("the server closed the connection before it had answered; the request was not sent again")

// DefaultLimit is the most requests in flight, unless Options say otherwise.
const DefaultLimit = 2000

// Options configures a Kind.
type Options struct {
	Limit          int
	AllowLinkLocal bool
	UserAgent      string
}

// Kind sends requests. It uses a bare Transport, which follows no redirect.
type Kind struct {
	limit      int
	transports transports
	userAgent  string
	tokens     *googleTokens
}

// New returns a Kind.
func New(opts Options) *Kind {
	proxy := egress.Proxy(opts.AllowLinkLocal)
	var protocols http.Protocols
	protocols.SetHTTP1(true) // HTTP/2 resends requests, and cannot be told not to
	transport := &http.Transport{
		Protocols:   &protocols,
		DialContext: egress.Dialer(opts.AllowLinkLocal),
		// When a reused connection dies, net/http silently sends the request
		// again. It asks for a proxy before each try, which is the place to refuse.
		Proxy: func(req *http.Request) (*url.URL, error) {
			if req.Context().Value(exchangeKey{}).(*exchange).connected {
				return nil, errHungUp
			}
			return proxy(req)
		},
		// Shorter than servers keep a connection, as a dead one fails its run.
		IdleConnTimeout:        time.Second,
		MaxIdleConns:           maxIdleConnections(),
		MaxIdleConnsPerHost:    4096,
		TLSHandshakeTimeout:    time.Minute, // a handshake outlives the run that asked for it
		MaxResponseHeaderBytes: 256 << 10,
		DisableCompression:     true,
	}
	return &Kind{
		limit: cmp.Or(opts.Limit, DefaultLimit), transports: transports{plain: transport},
		userAgent: opts.UserAgent, tokens: newGoogleTokens(),
	}
}

// maxIdleConnections leaves most of the file limit to the runs in progress.
func maxIdleConnections() int {
	files := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // fails only for an unknown resource
	return int(max(1, min(files.Cur/8, 16384)))
}

// Traits implements executor.Kind.
func (r *Kind) Traits() executor.Traits { return executor.Traits{Kind: task.KindHTTP, Limit: r.limit} }

// Warm has nothing to do.
func (r *Kind) Warm() {}

// Close closes the connections that wait for another request.
func (r *Kind) Close() { r.transports.close() }

// exchange is one request's context. It is one allocation, for speed.
type exchange struct {
	context.Context
	trace httptrace.ClientTrace
	// connected means that the server may have got the request. Over HTTP/1,
	// net/http calls GotConn and Proxy on the goroutine of the run.
	connected bool
}

type exchangeKey struct{}

func (x *exchange) Value(key any) any {
	if key == (exchangeKey{}) {
		return x
	}
	return x.Context.Value(key)
}

// Run sends the request once, and keeps the reply as the output.
func (r *Kind) Run(ctx context.Context, job *executor.Job) task.Result {
	return executor.OutwaitShortage(ctx, func() (task.Result, error) { return r.send(ctx, job) })
}

// send returns an error if nothing was sent.
func (r *Kind) send(ctx context.Context, job *executor.Job) (task.Result, error) {
	x := new(exchange)
	x.trace.GotConn = func(got httptrace.GotConnInfo) {
		x.connected = true
		if !job.Permit.Live() { // the node may have been stopped since it last looked
			got.Conn.Close()
		}
	}
	x.Context = httptrace.WithClientTrace(ctx, &x.trace)

	req, err := r.newRequest(x, job)
	if err != nil {
		return task.Result{}, err
	}
	if job.Callback != "" {
		req.Header.Set("Tickrun-Callback", job.Callback)
	}
	transport, err := r.transports.get(job.Spec().HTTP.TLS, job.Lookup)
	if err != nil {
		return task.Result{}, err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil && !x.connected {
		return task.Result{}, err
	} else if err != nil {
		return x.failure(err), nil
	}
	defer resp.Body.Close()
	if job.Callback != "" && resp.StatusCode == http.StatusAccepted {
		return task.Result{Outcome: task.Running}, nil
	}

	result, err := judge(job, resp)
	if err != nil {
		result = x.failure(err)
	}
	result.HTTPStatus = resp.StatusCode
	return result, nil
}

// judge reads a reply to its end, and says what it means for the run.
func judge(job *executor.Job, resp *http.Response) (result task.Result, err error) {
	spec := job.Spec()
	result.Outcome = spec.OutcomeOfStatus(resp.StatusCode)
	if result.Outcome == task.Failed {
		result.Error = statusError(resp, spec.HTTP, job.Secrets)
	}
	body := resp.Body
	if resp.StatusCode == http.StatusSwitchingProtocols {
		body = http.NoBody // it is the bare connection, which no timeout would end
	}
	switch {
	case result.Outcome == task.Succeeded && spec.HTTP.Expect != "":
		result.Error, err = recordExpecting(job, body)
		if result.Error != "" {
			result.Outcome = task.Failed
		}
	case body != http.NoBody:
		err = job.RecordReply(body)
	}
	return result, err
}

// failure does not repeat a parser's complaints, which quote the reply.
func (x *exchange) failure(err error) task.Result {
	if x.Err() != nil {
		return executor.Stopped(x)
	}
	_, ofNetwork := errors.AsType[*net.OpError](err)
	switch {
	case ofNetwork || errors.Is(err, errHungUp):
		return executor.Failed(err)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return executor.Failed(errHungUp)
	// net/http exports neither of these.
	case strings.HasSuffix(err.Error(), "http: server closed idle connection"):
		return executor.Failed(errHungUp)
	case strings.HasSuffix(err.Error(), "http: idle connection timeout"):
		return executor.Failed(errors.New("this node was too busy to read the reply; the request was not sent again"))
	}
	return executor.Failed(errors.New("the server's reply is not valid HTTP, or its headers are too large"))
}

func statusError(resp *http.Response, spec *task.HTTP, secrets *secret.Resolver) string {
	reason := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	if resp.StatusCode/100 == 2 {
		return reason + ", which succeed_on does not list"
	}
	location, err := resp.Location()
	if resp.StatusCode/100 != 3 || err != nil {
		return reason
	}
	target := url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path}
	if secrets.HidesAnything() && secret.Replace(spec.URL, "") != spec.URL {
		target.Path = "" // it may repeat a part of the secret, which masking would miss
	}
	return fmt.Sprintf("%s: redirects to %s, which is not followed", reason, &target)
}
