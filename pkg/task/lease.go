package task

import "time"

// Lease is a node's hold on its runs.
type Lease struct {
	ID        int64
	Node      string
	ExpiresAt Time
	// Length is how long each renewal lasts. It is zero once the holder is known
	// to have nothing running, which leaves nobody to wait for.
	Length time.Duration
}

// Holder returns the lease as a claim takes it.
func (l Lease) Holder() Holder { return Holder{Node: l.Node, Lease: l.ID} }

// RenewedAt is when the holder last showed that it was alive.
func (l Lease) RenewedAt() Time { return l.ExpiresAt.Add(-l.Length) }

// Silent reports whether the holder has missed several renewals. An idle node
// makes none, so this means something only while the lease holds a run.
func (l Lease) Silent(now Time) bool { return now >= l.SilentAt() }

// SilentAt is when the lease turns silent, unless it is renewed.
func (l Lease) SilentAt() Time { return l.ExpiresAt.Add(-l.Length / 2) }
