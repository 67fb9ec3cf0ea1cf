package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// namedPrefix marks named tokens, for secret scanners and so that any other
// text is refused without asking the database.
const namedPrefix = "tickrun_"

// NewSecret returns at least 128 random bits as text.
func NewSecret() string { return rand.Text() }

// NewNamedToken returns the secret of a new named token.
func NewNamedToken() string { return namedPrefix + NewSecret() }

// LooksNamed reports whether token could have come from NewNamedToken.
func LooksNamed(token string) bool { return strings.HasPrefix(token, namedPrefix) }

// Hash returns what is stored in place of a random secret. Such a secret
// cannot be guessed, so a slow hash would add nothing.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
