package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestChannelWhoseEventsWaitTooLongIsFailing(t *testing.T) {
	t.Parallel()
	n := start(t)
	must(n.Apply(t.Context(), admin, api.ApplyParams{}, task.Definitions{
		Channels: []task.Channel{{Name: "ops", Type: task.ChannelWebhook, URL: "http://127.0.0.1:1/"}},
		Tasks:    []task.Spec{{Name: "stranded", Command: "true", Schedule: "@every 1s"}},
	}))
	n.Advance(2 * time.Minute)
	must(n.Store.TellOverdue(t.Context()))
	if channel := must(n.GetStatus(t.Context(), admin)).Channels[0]; channel.Failing || channel.Pending != 1 {
		t.Fatalf("with a fresh event: got %+v", channel)
	}

	n.Advance(20 * time.Minute)
	status := must(n.GetStatus(t.Context(), admin))
	channel := status.Channels[0]
	if !strings.Contains(status.Summary, "ops is not delivering") ||
		!strings.Contains(channel.LastError, "waited for 20m") {
		t.Errorf("got %q and %+v", status.Summary, channel)
	}
}
