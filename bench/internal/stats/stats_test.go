package stats

import "testing"

func TestMedian(t *testing.T) {
	for want, values := range map[float64][]float64{7: {7}, 2: {900, 1, 2}, 2.5: {4, 1, 3, 2}} {
		if got := Median(values); got != want {
			t.Errorf("median of %v: got %v, want %v", values, got, want)
		}
	}
}

func TestPercentile(t *testing.T) {
	var values []int64
	for value := int64(200); value > 0; value-- {
		values = append(values, value)
	}
	for p, want := range map[float64]int64{0.1: 1, 50: 100, 99: 198, 99.1: 199, 100: 200} {
		if got := Percentile(values, p); got != want {
			t.Errorf("p%v of 1 to 200: got %v, want %v", p, got, want)
		}
	}
	if values[0] != 200 {
		t.Error("the caller's values were sorted")
	}
}
