package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/engine"
	"github.com/tickrun/tickrun/pkg/task"
)

// reply renders the result of a service call.
func (h *handler) reply(w http.ResponseWriter, r *http.Request, status int, body any, err error) {
	switch {
	case err != nil:
		h.fail(w, r, err)
	case body == nil:
		w.WriteHeader(status)
	default:
		h.writeJSON(w, "application/json", status, body)
	}
}

func (h *handler) replyTask(w http.ResponseWriter, r *http.Request, status int, t api.Task, err error) {
	if err == nil {
		w.Header().Set("ETag", t.ETag())
	}
	h.reply(w, r, status, t, err)
}

func (h *handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	problem := h.Service.Explain(r.Context(), err)
	switch problem.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="tickrun"`)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "5")
	}
	if errors.Is(err, engine.ErrDraining) {
		w.Header().Set(api.TryAgainHeader, "true")
		w.Header().Set("Connection", "close") // so that a load balancer chooses again
	}
	h.writeJSON(w, "application/problem+json", problem.Status, problem)
}

func (h *handler) writeJSON(w http.ResponseWriter, contentType string, status int, body any) {
	w.Header().Set("Content-Type", contentType)
	out := &statusFirst{ResponseWriter: w, status: status}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false) // commands are full of > and &, and nosniff is set
	err := encoder.Encode(body)
	switch {
	case err == nil:
	case out.sent:
		h.Log.Debug("reply not delivered", "error", err)
	default:
		h.Log.Error("cannot encode a reply", "error", err)
		problem := api.NewProblem(http.StatusInternalServerError, "the reply cannot be encoded; the node's log says why")
		h.writeJSON(w, "application/problem+json", problem.Status, problem)
	}
}

// statusFirst holds a status back until there is a body. The encoder writes
// nothing unless it has all of one.
type statusFirst struct {
	http.ResponseWriter
	status int
	sent   bool
}

func (s *statusFirst) Write(body []byte) (int, error) {
	if !s.sent {
		s.sent = true
		s.WriteHeader(s.status)
	}
	return s.ResponseWriter.Write(body)
}

func (h *handler) badParameter(w http.ResponseWriter, r *http.Request, err error) {
	problem := api.NewProblem(http.StatusBadRequest, "%v; see GET /openapi.yaml", err)
	if _, isTime := errors.AsType[*time.ParseError](err); isTime {
		problem.Detail = err.Error() + "; " + timeFix + ", and a + in a URL as %2B"
	}
	bad, _ := errors.AsType[*api.InvalidParamFormatError](err)
	if number, ok := errors.AsType[*strconv.NumError](err); ok && bad != nil {
		want := "a whole number"
		if number.Func == "ParseBool" {
			want = "true or false"
		}
		problem.Detail = bad.ParamName + " cannot be " + task.Quote(number.Num) + "; write " + want
	}
	h.fail(w, r, problem)
}
