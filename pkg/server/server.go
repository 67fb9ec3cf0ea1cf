// Package server is the HTTP API: it decodes a request, calls the service and
// renders the reply.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/service"
	"github.com/tickrun/tickrun/pkg/version"
)

// transferTimeout bounds reading a request and writing a reply. It lets the
// largest apply through at about 5 Mbit/s.
const transferTimeout = 2 * time.Minute

// Options are what a server is made of.
type Options struct {
	Service *service.Service
	// Metrics answers GET /metrics, once the caller is authorised.
	Metrics http.Handler
	// Console, if set, gets every path that is not the API's, and signs its
	// callers in itself.
	Console http.Handler
	Log     *slog.Logger
}

// New returns a server that is ready for Serve.
func New(o Options) *http.Server {
	h := &handler{Options: o, router: chi.NewRouter()}
	h.Metrics = h.queueScrapes(o.Metrics)
	h.router.Use(
		middleware.SetHeader(api.VersionHeader, version.String()),
		middleware.SetHeader("X-Content-Type-Options", "nosniff"),
		middleware.GetHead,
	)
	h.router.NotFound(h.notFound)
	h.router.MethodNotAllowed(h.methodNotAllowed)
	api.HandlerWithOptions(h, api.ChiServerOptions{BaseRouter: h.router.With(h.guard), ErrorHandlerFunc: h.badParameter})
	web := &http.Server{
		Handler:           h.router,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       transferTimeout,
		WriteTimeout:      transferTimeout,
		// Longer than load balancers keep theirs, so that they close first.
		IdleTimeout:    11 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
	}
	TrackConnections(web)
	return web
}

// handler implements api.ServerInterface.
type handler struct {
	Options
	router *chi.Mux
}

func (h *handler) notFound(w http.ResponseWriter, r *http.Request) {
	if h.Console == nil || strings.HasPrefix(r.URL.Path, "/v1/") {
		h.fail(w, r, api.NewProblem(http.StatusNotFound, "there is no such route; GET /openapi.yaml lists them"))
		return
	}
	// The console routes from the top, without what chi has noted so far.
	h.Console.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), chi.RouteCtxKey, nil)))
}

func (h *handler) methodNotAllowed(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if h.router.Match(chi.NewRouteContext(), method, r.URL.EscapedPath()) {
			allowed = append(allowed, method)
		}
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	h.fail(w, r, api.NewProblem(http.StatusMethodNotAllowed, "this route does not take %s; use %s", r.Method, strings.Join(allowed, " or ")))
}

// stayOpen lifts the write timeout while runs go on, for as long as they take.
// Call the result before replying.
func stayOpen(w http.ResponseWriter) (done func()) {
	// These fail only on a connection that is gone already.
	controller := http.NewResponseController(w)
	_ = controller.SetWriteDeadline(time.Time{})
	return func() { _ = controller.SetWriteDeadline(time.Now().Add(transferTimeout)) }
}
