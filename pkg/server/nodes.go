package server

import "net/http"

func (h *handler) ListNodes(w http.ResponseWriter, r *http.Request) {
	nodes, err := h.Service.ListNodes(r.Context(), caller(r))
	h.reply(w, r, http.StatusOK, nodes, err)
}

func (h *handler) DrainNode(w http.ResponseWriter, r *http.Request, name string) {
	node, err := h.Service.DrainNode(r.Context(), caller(r), name)
	h.reply(w, r, http.StatusOK, node, err)
}

func (h *handler) ResumeNode(w http.ResponseWriter, r *http.Request, name string) {
	node, err := h.Service.ResumeNode(r.Context(), caller(r), name)
	h.reply(w, r, http.StatusOK, node, err)
}

func (h *handler) ForgetNode(w http.ResponseWriter, r *http.Request, name string) {
	h.reply(w, r, http.StatusNoContent, nil, h.Service.ForgetNode(r.Context(), caller(r), name))
}
