package burst

import "testing"

func TestVerdictFollowsTheDirection(t *testing.T) {
	rate, lateness := target{must: 2, aim: 3}, target{must: 25, aim: 10}
	for figure, want := range map[float64]string{1.99: "**missed**", 2: "met", 3.5: "met, and the aim"} {
		if got := rate.verdict(figure, true); got != want {
			t.Errorf("%v times the rate: got %q, want %q", figure, got, want)
		}
	}
	for figure, want := range map[float64]string{26: "**missed**", 24: "met", 9: "met, and the aim"} {
		if got := lateness.verdict(figure, false); got != want {
			t.Errorf("%v ms late: got %q, want %q", figure, got, want)
		}
	}
}
