package main

// ballast makes the collector wait for this much more garbage before each
// cycle. A node's live heap is tiny and a burst's garbage is not, so that saves
// a tenth of its time. Unlike a higher GOGC it adds little to a large heap, and
// being never touched, it takes no memory itself.
var ballast []byte

func reserveHeap() { ballast = make([]byte, 12<<20) }
