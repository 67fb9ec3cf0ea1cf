package english

import "testing"

func TestOnlyOneIsSingular(t *testing.T) {
	for n, want := range map[int]string{0: "0 tasks", 1: "1 task", 2: "2 tasks", 21: "21 tasks"} {
		if got := Count(n, "task"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
