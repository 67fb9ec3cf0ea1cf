package task

import "testing"

func TestHideURL(t *testing.T) {
	for address, want := range map[string][2]string{
		"https://shop.example": {
			"https://shop.example", "https://shop.example",
		},
		"https://shop.example/a/@b?key=1": {
			"https://shop.example/a/@b?[hidden]", "https://shop.example/[hidden]?[hidden]",
		},
		"https://me:p@ss@shop.example:8443/#key": {
			"https://[hidden]@shop.example:8443/#[hidden]", "https://[hidden]@shop.example:8443/#[hidden]",
		},
		"https://me:${secret:P}@shop.example/sync": {
			"https://[hidden]@shop.example/sync", "https://[hidden]@shop.example/[hidden]",
		},
		"${secret:BASE}/sync?next=http://x": {
			"${secret:BASE}/sync?[hidden]", "${secret:BASE}/[hidden]?[hidden]",
		},
	} {
		if got := [2]string{HideURL(address, true), HideURL(address, false)}; got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
