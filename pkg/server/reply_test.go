package server

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestReplyThatCannotBeEncodedIsAServerError(t *testing.T) {
	h := &handler{}
	h.Log = slog.New(slog.DiscardHandler)
	w := httptest.NewRecorder()
	h.writeJSON(w, "application/json", http.StatusOK, time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC))
	if w.Code != http.StatusInternalServerError || !strings.Contains(w.Body.String(), "cannot be encoded") {
		t.Errorf("got %d %s, want a 500 that says why", w.Code, w.Body)
	}
}
