// Package secret resolves ${secret:NAME} references on the node that needs
// them, and masks the values in whatever comes back.
//
// Before "{secret:" a doubled dollar sign stands for one, so $${secret:NAME}
// is the literal text ${secret:NAME}. Dollar signs elsewhere mean nothing.
package secret

import (
	"errors"
	"regexp"
	"strings"
)

const opening = "${secret:"

// A name is also a file's name, so it has no slash and starts with no dot.
var nameAndBrace = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}\}`)

// The text is not quoted: it may be a credential, pasted where a name belongs.
var errMalformed = errors.New("malformed secret reference; write ${secret:NAME} with a name of " +
	"letters, digits, _, - and ., or $${secret: for the literal text")

// Check reports a malformed reference in text.
func Check(text string) error {
	_, err := substitute(text, func(string) (string, error) { return "", nil })
	return err
}

// Replace puts with in the place of each reference, so that the text around
// them can be validated. Text that fails Check comes back as it is.
func Replace(text, with string) string {
	replaced, err := substitute(text, func(string) (string, error) { return with, nil })
	if err != nil {
		return text
	}
	return replaced
}

// substitute replaces each reference with its value, which is not read again.
func substitute(text string, valueOf func(name string) (string, error)) (string, error) {
	if !strings.Contains(text, opening) {
		return text, nil
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, opening)
		if !found {
			return out.String() + text, nil
		}
		plain := strings.TrimRight(before, "$")
		extraDollars := len(before) - len(plain)
		out.WriteString(before[:len(plain)+extraDollars/2])
		if extraDollars%2 == 1 {
			out.WriteString(opening)
			text = after
			continue
		}
		name := nameAndBrace.FindString(after)
		if name == "" {
			return "", errMalformed
		}
		value, err := valueOf(strings.TrimSuffix(name, "}"))
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		text = after[len(name):]
	}
}
