package server

import (
	"net/http"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
)

func (h *handler) ListSlots(w http.ResponseWriter, r *http.Request, name string, params api.ListSlotsParams) {
	slots, err := h.Service.ListSlots(r.Context(), caller(r), name, params.Count)
	h.reply(w, r, http.StatusOK, api.ComingSlots{Next: append([]time.Time{}, slots...)}, err)
}
