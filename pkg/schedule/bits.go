package schedule

import "math/bits"

// A bitset holds numbers from 0 to 63.
type bitset uint64

// noBit is what from returns when no member is left.
const noBit = 64

func (b bitset) has(n int) bool { return b>>n&1 != 0 }

func (b bitset) size() int { return bits.OnesCount64(uint64(b)) }

// from returns the least member that is n or more.
func (b bitset) from(n int) int { return bits.TrailingZeros64(uint64(b >> n << n)) }

// below counts the selection that are less than n.
func (b bitset) below(n int) int { return b.size() - (b >> n).size() }

// bitsBelow holds the numbers that are less than n.
func bitsBelow(n int64) bitset { return 1<<max(n, 0) - 1 }
