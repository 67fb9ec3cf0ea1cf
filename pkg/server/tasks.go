package server

import (
	"net/http"
	"net/url"

	"github.com/tickrun/tickrun/pkg/api"
)

func (h *handler) ListTasks(w http.ResponseWriter, r *http.Request, params api.ListTasksParams) {
	page, err := h.Service.ListTasks(r.Context(), caller(r), params)
	h.reply(w, r, http.StatusOK, page, err)
}

func (h *handler) GetTask(w http.ResponseWriter, r *http.Request, name string) {
	t, err := h.Service.GetTask(r.Context(), caller(r), name)
	h.replyTask(w, r, http.StatusOK, t, err)
}

func (h *handler) CreateTask(w http.ResponseWriter, r *http.Request) {
	spec, err := decodeSpec(w, r)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	t, err := h.Service.CreateTask(r.Context(), caller(r), spec)
	if err == nil {
		w.Header().Set("Location", h.Prefix+"/v1/tasks/"+url.PathEscape(t.Name))
	}
	h.replyTask(w, r, http.StatusCreated, t, err)
}

func (h *handler) PutTask(w http.ResponseWriter, r *http.Request, name string, params api.PutTaskParams) {
	spec, err := decodeSpec(w, r)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	t, err := h.Service.PutTask(r.Context(), caller(r), name, params, spec)
	status := http.StatusOK
	if params.IfMatch == "" { // without it, only creating succeeds
		status = http.StatusCreated
	}
	h.replyTask(w, r, status, t, err)
}

func (h *handler) DeleteTask(w http.ResponseWriter, r *http.Request, name string, params api.DeleteTaskParams) {
	h.reply(w, r, http.StatusNoContent, nil, h.Service.DeleteTask(r.Context(), caller(r), name, params))
}

func (h *handler) Apply(w http.ResponseWriter, r *http.Request, params api.ApplyParams) {
	defs, err := decodeDefinitions(w, r)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	done := stayOpen(w)
	result, err := h.Service.Apply(r.Context(), caller(r), params, defs)
	done()
	h.reply(w, r, http.StatusOK, result, err)
}

func (h *handler) Export(w http.ResponseWriter, r *http.Request) {
	defs, err := h.Service.Export(r.Context(), caller(r))
	h.reply(w, r, http.StatusOK, defs, err)
}

func (h *handler) PauseTask(w http.ResponseWriter, r *http.Request, name string) {
	request, err := decode[api.PauseRequest](w, r)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	t, err := h.Service.PauseTask(r.Context(), caller(r), name, request)
	h.replyTask(w, r, http.StatusOK, t, err)
}

func (h *handler) ResumeTask(w http.ResponseWriter, r *http.Request, name string) {
	resumed, err := h.Service.ResumeTask(r.Context(), caller(r), name)
	h.reply(w, r, http.StatusOK, resumed, err)
}

func (h *handler) PauseTasks(w http.ResponseWriter, r *http.Request) {
	request, err := decode[api.BulkPauseRequest](w, r)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	paused, err := h.Service.PauseTasks(r.Context(), caller(r), request)
	h.reply(w, r, http.StatusOK, paused, err)
}

func (h *handler) ResumeTasks(w http.ResponseWriter, r *http.Request) {
	selection, err := decode[api.Selection](w, r)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	resumed, err := h.Service.ResumeTasks(r.Context(), caller(r), selection)
	h.reply(w, r, http.StatusOK, resumed, err)
}
