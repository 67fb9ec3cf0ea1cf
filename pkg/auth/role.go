// Package auth holds roles and tokens. It knows nothing of HTTP or SQL.
package auth

import (
	"fmt"
	"slices"
)

// Role is what a token may do.
type Role string

// The roles. Operator includes Read and Tick, and Admin includes them all.
const (
	Admin    Role = "admin"    // also defines what runs, and sees secret-bearing values
	Operator Role = "operator" // runs, cancels, pauses and backfills
	Read     Role = "read"
	Tick     Role = "tick" // ticks and sweeps
)

// Roles lists every role.
var Roles = []Role{Admin, Operator, Read, Tick}

// Validate refuses a role that does not exist.
func (r Role) Validate() error {
	if !slices.Contains(Roles, r) {
		return fmt.Errorf("%q is not a role; use admin, operator, read or tick", r)
	}
	return nil
}

// Allows reports whether r may do what needs at least the given role.
func (r Role) Allows(need Role) bool {
	return r == Admin || r == need || r == Operator && (need == Read || need == Tick)
}
