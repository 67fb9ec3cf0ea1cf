package console

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tickrun/tickrun/pkg/testkit"
)

// tab is a headless Chromium in Shanghai. Its test fails on any script error,
// broken page or breach of the content security policy.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string
}

func openTab(t *testing.T, url string) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Need(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("hide-scrollbars", true),
		chromedp.WindowSize(1280, 900), chromedp.StartTimeout(2*time.Minute),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Source == "security" || strings.Contains(m.Text, "status of 500")) {
				t.Errorf("the browser reports: %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		cancel()
		<-read
	})
	b := &tab{t, ctx, url}
	must(chromedp.Call(ctx, emulation.SetTimezoneOverride,
		emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Shanghai"}))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) visit(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.url + path))
}

func (b *tab) signIn(token string) {
	b.t.Helper()
	b.visit("/")
	b.fill("[name=token]", token)
	b.follow("#sign-in button")
}

func js(value any) string { return string(must(json.Marshal(value))) }

func (b *tab) eval(format string, args ...any) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// until waits across page loads for a condition in JavaScript.
func (b *tab) until(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	testkit.Eventually(b.t, condition, func() bool {
		met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState === 'complete' && Boolean("+condition+")"))
		return met
	})
}

// click finds and clicks in one step, since a refresh may replace any element.
func (b *tab) click(selector string) {
	b.t.Helper()
	b.until("document.querySelector(%s)?.checkVisibility()", js(selector))
	b.eval("document.querySelector(%s).click()", js(selector))
}

// follow is a click that leads to another page.
func (b *tab) follow(selector string) {
	b.t.Helper()
	b.eval("window.left = true")
	b.click(selector)
	b.until("!window.left")
}

// fill types over what a control holds.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.until("document.querySelector(%s)?.checkVisibility()", js(selector))
	b.eval("(e => { e.focus(); e.select(); return document.execCommand('insertText', false, %s) })"+
		"(document.querySelector(%s))", js(text), js(selector))
}

func (b *tab) sees(selector, text string) {
	b.t.Helper()
	b.until("document.querySelector(%s)?.textContent.includes(%s)", js(selector), js(text))
}

func (b *tab) holds(selector, want string) {
	b.t.Helper()
	if got := b.eval("document.querySelector(%s).value", js(selector)); got != want {
		b.t.Errorf("%s holds %q, want %q", selector, got, want)
	}
}

func (b *tab) isAt(want string) {
	b.t.Helper()
	if got := strings.TrimPrefix(b.eval("location.href"), b.url); got != want {
		b.t.Fatalf("the browser is at %s, want %s; it shows %s", got, want, b.eval("document.body.innerText"))
	}
}

func fieldOf(path string) string { return fmt.Sprintf("#editor [name=%q]", path) }
