package task

import (
	"strings"
	"testing"
)

func TestFollowerGetsEachByteOnceAndEachGapMarked(t *testing.T) {
	head, tail := strings.Repeat("h", OutputEdge), strings.Repeat("t", OutputEdge)
	long := Output{Kept: []byte(head + tail), Size: 2*OutputEdge + 100}
	for offset, want := range map[int64]string{
		0:                head + "\n[... 100 bytes left out ...]\n" + tail,
		OutputEdge - 1:   "h\n[... 100 bytes left out ...]\n" + tail,
		OutputEdge + 60:  "\n[... 40 bytes left out ...]\n" + tail,
		OutputEdge + 100: tail,
		long.Size - 1:    "t",
		long.Size + 1:    "",
	} {
		if got := string(long.From(offset)); got != want {
			t.Errorf("from %d: got %d bytes, want %d", offset, len(got), len(want))
		}
	}
}
