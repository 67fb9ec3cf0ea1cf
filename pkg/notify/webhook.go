package notify

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// webhookDetails is how many bytes the details of one message share. Events are
// never left out, so in a large digest each detail is cut shorter.
const webhookDetails = 1 << 20

// payload has the shape that Standard Webhooks recommends. Nothing in it
// depends on the clock, so a retry sends the same bytes.
type payload struct {
	Type      string      `json:"type"`
	Timestamp time.Time   `json:"timestamp"` // of the latest event
	Data      payloadData `json:"data"`
}

type payloadData struct {
	Channel string                 `json:"channel"`
	Summary string                 `json:"summary"`
	Counts  map[task.EventKind]int `json:"counts"`
	Events  []task.Event           `json:"events"`
}

func webhookForm(m message, r *request) error {
	events := slices.Clone(m.events)
	for i, e := range events {
		events[i].At = e.At.UTC()
		events[i].Detail = clip(e.Detail, min(maxDetail, webhookDetails/len(events)))
	}
	latest := slices.MaxFunc(events, func(a, b task.Event) int { return a.At.Compare(b.At) })
	data := payloadData{m.channel.Name, headline(events), countKinds(events), events}
	if err := r.setJSON(payload{"tickrun.notification", latest.At, data}); err != nil {
		return err
	}
	return signWebhook(m, r)
}

func signWebhook(m message, r *request) error {
	seconds := strconv.FormatInt(m.sentAt.Unix(), 10)
	r.header.Set("Webhook-Id", m.id)
	r.header.Set("Webhook-Timestamp", seconds)
	if m.channel.Secret == "" {
		return nil
	}
	m.hidden.Hide(strings.TrimPrefix(m.channel.Secret, "whsec_"))
	key, err := task.WebhookKey(m.channel.Secret)
	if err != nil {
		return err
	}
	r.header.Set("Webhook-Signature", "v1,"+sign(key, m.id+"."+seconds+"."+string(r.body)))
	return nil
}
