package task

import (
	"fmt"
	"iter"
)

// OutputEdge is how many bytes are kept from each end of a run's output.
const OutputEdge = 32 << 10

// Output is what is kept of the bytes that a run wrote.
type Output struct {
	// Kept is everything if Size is at most 2*OutputEdge, and otherwise the
	// first and the last OutputEdge bytes, joined.
	Kept []byte
	// Size counts every byte written.
	Size int64
}

// From returns the output after its first offset bytes, with any gap marked.
// A follower passes the Size that it saw last.
func (o Output) From(offset int64) []byte {
	offset = min(max(offset, 0), o.Size)
	if o.Size == int64(len(o.Kept)) {
		return o.Kept[offset:]
	}
	head, tail := o.Kept[:OutputEdge], o.Kept[OutputEdge:]
	tailStart := o.Size - int64(len(tail))
	if offset >= tailStart {
		return tail[offset-tailStart:]
	}
	return fmt.Appendf(nil, "%s\n[... %d bytes left out ...]\n%s",
		head[min(offset, OutputEdge):], tailStart-max(offset, OutputEdge), tail)
}

// Pieces yields each unbroken part of Kept, after its offset in the whole.
func (o Output) Pieces() iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		if o.Size == int64(len(o.Kept)) {
			yield(0, o.Kept)
		} else if yield(0, o.Kept[:OutputEdge]) {
			yield(o.Size-OutputEdge, o.Kept[OutputEdge:])
		}
	}
}
