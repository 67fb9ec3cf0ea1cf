package server

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/tickrun/tickrun/pkg/task"
)

const maxPingBody = 10 << 20

func (h *handler) CreatePingURL(w http.ResponseWriter, r *http.Request, name string) {
	created, err := h.Service.CreatePingURL(r.Context(), caller(r), name)
	h.reply(w, r, http.StatusCreated, created, err)
}

func (h *handler) GetPing(w http.ResponseWriter, r *http.Request, key string) { h.ping(w, r, key, "") }

func (h *handler) PostPing(w http.ResponseWriter, r *http.Request, key string) { h.ping(w, r, key, "") }

func (h *handler) GetPingSignal(w http.ResponseWriter, r *http.Request, key, signal string) {
	h.ping(w, r, key, signal)
}

func (h *handler) PostPingSignal(w http.ResponseWriter, r *http.Request, key, signal string) {
	h.ping(w, r, key, signal)
}

// ping answers 200 also when nothing changed, or clients would try again.
func (h *handler) ping(w http.ResponseWriter, r *http.Request, key, signal string) {
	ignored, err := h.Service.Ping(r.Context(), key, signal, http.MaxBytesReader(w, r.Body, maxPingBody))
	if err != nil {
		h.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Ping-Body-Limit", strconv.Itoa(maxPingBody)) // Healthchecks' clients cut their logs to it
	if ignored == "" {
		fmt.Fprint(w, "OK")
	} else {
		fmt.Fprintf(w, "OK, but nothing changed: %s\n", ignored)
	}
}

// OnlyPings hides all of an API but the pings and the probes.
func OnlyPings(api http.Handler, prefix string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route := r.URL.EscapedPath()
		if !strings.HasPrefix(route, prefix+task.PingPath) && route != prefix+"/health" && route != prefix+"/ready" {
			http.Error(w, "this node takes only pings", http.StatusNotFound)
			return
		}
		api.ServeHTTP(w, r)
	})
}
