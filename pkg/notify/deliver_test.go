package notify

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestAnswersThatAreNoRefusalKeepTheMessageAsItIs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		retryAfter string
		wait       time.Duration
	}{
		{http.StatusTooManyRequests, "120", 2 * time.Minute},
		{http.StatusForbidden, "120", 2 * time.Minute},
		{http.StatusServiceUnavailable, "Mon, 01 Mar 2027 12:05:00 GMT", 5 * time.Minute},
		{http.StatusServiceUnavailable, "99999999999999999999", (1<<32 - 1) * time.Second},
		{http.StatusServiceUnavailable, "-1", 0},
		{http.StatusUnauthorized, "", 0},
		{http.StatusGone, "", 0},
	} {
		requests := 0
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.Header().Set("Date", noon.Format(http.TimeFormat))
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		})
		d := newSender().Deliver(t.Context(), task.Channel{Type: task.ChannelWebhook, URL: url}, "id", manyFailures(2, "x"))
		want := Delivery{Err: d.Err, RetryAfter: c.wait, Gone: c.status == http.StatusGone}
		if d != want || d.Err == nil || requests != 1 {
			t.Errorf("%v: got %+v after %d requests", c, d, requests)
		}
	}
}

func TestRefusedChatMessageGivesWayToAShorterOne(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		word string
		code int
		want string // in what gets through
	}{
		{"exit", 40001, "task-1#42 failed: [refused]"},
		{"task-1", 40001, `3 notifications were dropped\n2027-03-01T12:00:00Z\nthe channel refused them (3 failed)`},
		{"Tickrun", 40001, ""},
		{"exit", 45009, ""},
	} {
		var got string
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if strings.Contains(string(body), c.word) {
				fmt.Fprintf(w, `{"errcode":%d}`, c.code)
				return
			}
			got = string(body)
			fmt.Fprint(w, allIsWell)
		})
		ch := task.Channel{Type: task.ChannelWeCom, URL: url}
		d := newSender().Deliver(t.Context(), ch, "id", manyFailures(3, "exit status 1"))
		if sent := c.want != ""; d.Sent != sent || (d.Err == nil) != sent || !strings.Contains(got, c.want) {
			t.Errorf("%v: got %+v and %s", c, d, got)
		}
	}
}
