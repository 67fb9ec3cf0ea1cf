package main

import (
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
)

func TestChainIsDrawnAsATree(t *testing.T) {
	slot := time.Date(2027, 3, 2, 0, 0, 0, 0, time.UTC)
	got := drawChain(api.Chain{Truncated: true, Steps: []api.ChainStep{
		{Task: "订单", State: "succeeded", Slot: slot, Number: 7},
		{Task: "prices", State: "failed", Slot: slot, Number: 8, Detail: "exit status 1\nand more"},
		{Task: "load", After: []string{"订单", "prices"}, State: "waiting", Slot: slot, Detail: "for prices"},
		{Task: "report", After: []string{"load"}, State: "idle"},
		{Task: "alarm", AfterFailure: []string{"订单"}, State: "idle"},
	}})
	const want = `订单                   2027-03-02T00:00:00Z  succeeded #7
├─ load                2027-03-02T00:00:00Z  waiting for prices
│  └─ report           idle
└─ alarm (on failure)  idle
prices                 2027-03-02T00:00:00Z  failed #8: exit status 1
└─ load                (see above)
and more; these are the nearest 5 tasks`
	if text := strings.Join(got, "\n"); text != want {
		t.Errorf("got\n%s\nwant\n%s", text, want)
	}
}
