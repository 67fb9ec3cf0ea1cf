package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestChatBodies(t *testing.T) {
	t.Parallel()
	e := failure
	e.Task, e.Detail = "<!channel>", "<at user_id=all>\n<@all> & [pay](here)"
	const (
		escaped = `"Tickrun: &lt;!channel&gt;#42 failed\n2027-03-01T12:00:00Z\n` +
			`&lt;at user_id=all&gt; &lt;@all&gt; &amp; [pay](here)"`
		broken = `"Tickrun: ‹!channel›#42 failed\n2027-03-01T12:00:00Z\n‹at user_id=all› ‹@all› & [pay] (here)"`
	)
	for kind, want := range map[task.ChannelType]string{
		task.ChannelSlack: `{"blocks":[{"text":{"emoji":false,"text":` + escaped +
			`,"type":"plain_text"},"type":"section"}],` +
			`"mrkdwn":false,"text":` + escaped + `,"unfurl_links":false,"unfurl_media":false}`,
		task.ChannelDingTalk: `{"msgtype":"text","text":{"content":` + broken + `}}`,
		task.ChannelWeCom:    `{"msgtype":"text","text":{"content":` + broken + `}}`,
		task.ChannelFeishu:   `{"content":{"text":` + broken + `},"msg_type":"text"}`,
	} {
		got, body := deliver(t, task.Channel{Type: kind, URL: "/send?key=k"}, e)
		isJSON := got.Header.Get("Content-Type") == "application/json"
		if string(body) != want+"\n" || got.RequestURI != "/send?key=k" || !isJSON {
			t.Errorf("%s: %s got\n%swant\n%s", kind, got.RequestURI, body, want)
		}
	}
}

// The expected signatures come from openssl dgst -sha256 -hmac.
func TestChatSignatures(t *testing.T) {
	t.Parallel()
	m := message{
		events: []task.Event{failure}, sentAt: time.Unix(1700000000, 0),
		channel: task.Channel{Secret: "SECret"}, hidden: newSender().secrets.Resolver(),
	}
	r := &request{url: &url.URL{RawQuery: "access_token=t"}}
	err := dingTalkForm(m, r)
	want := "access_token=t&sign=F55vlsAdc0a3mVDx%2F8L2Nr6l%2Bp28jgN7eSHFXdvW9I4%3D&timestamp=1700000000000"
	if r.url.RawQuery != want {
		t.Errorf("DingTalk: got %s, %v", r.url.RawQuery, err)
	}
	err = feishuForm(m, r)
	const signed = `"sign":"5iSV9Pr3uPe5co6u1yZRRkYDEYGNySKiq4yfM953e9A=","timestamp":"1700000000"`
	if !strings.Contains(string(r.body), signed) {
		t.Errorf("Feishu: got %s, %v", r.body, err)
	}
}

func TestFailureInsideA200(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind        task.ChannelType
		reply, want string
	}{
		{task.ChannelDingTalk, `{"errcode":310000,"errmsg":"sign not match"}`, "code 310000: sign not match"},
		{task.ChannelWeCom, `{"errcode":45009,"errmsg":"api freq out of limit"}`, "code 45009: api freq"},
		{task.ChannelFeishu, `{"code":19024,"msg":"Key Words Not Found"}`, "code 19024: Key Words"},
		{task.ChannelFeishu, `{"errcode":0}`, "check the channel's type"},
		{task.ChannelWeCom, "", "check the channel's type"},
		{task.ChannelSlack, "<html>Sign in", "check the channel's type"},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.reply) })
		wantError(t, send(newSender(), task.Channel{Type: c.kind, URL: url}, failure), c.want)
	}
}

func TestLargestDigestFitsWeCom(t *testing.T) {
	t.Parallel()
	_, body := deliver(t, task.Channel{Type: task.ChannelWeCom}, manyFailures(MaxEvents, strings.Repeat("<失败>", 100))...)
	var got struct{ Text struct{ Content string } }
	if err := json.Unmarshal(body, &got); err != nil {
		t.Fatal(err)
	}
	const opening = "Tickrun: 10000 failed\n2027-03-01T12:00:00Z task-0#42 failed"
	if text := got.Text.Content; len(text) > 2048 || !strings.HasPrefix(text, opening) {
		t.Errorf("got %d bytes: %s", len(text), text)
	}
}
