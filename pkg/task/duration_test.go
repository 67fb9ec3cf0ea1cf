package task

import "testing"

func TestDurationsReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"90s": "1m30s", "20M": "20m", "1h0m": "1h", "7d": "7d", "1d12h": "36h", "0": "0s", "1.5h": "1h30m",
	} {
		if d, err := ParseDuration(text); err != nil || d.String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, d, err, want)
		}
	}
	for _, text := range []string{"", "30", "1.5", "1d12", "d", "-5s", "1d-1h", "1.5d", "5 m", "65535d2562047h"} {
		if d, err := ParseDuration(text); err == nil {
			t.Errorf("%q: got %s, want a refusal", text, d)
		}
	}
}

func FuzzDurationRoundTrips(f *testing.F) {
	f.Add("1d2h3m4.5s")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := ParseDuration(text); err == nil {
			if again, err := ParseDuration(d.String()); err != nil || again != d {
				t.Fatalf("%q reads as %s, which reads as %s, %v", text, d, again, err)
			}
		}
	})
}
