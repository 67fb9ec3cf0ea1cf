package task

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tickrun/tickrun/pkg/secret"
)

const maxURLSize = 16 << 10 // bytes

// address checks a URL without quoting any of it. It returns nil if the URL
// is bad, or starts with a secret and so cannot be judged before it is used.
func (v *validator) address(field, text string, schemes ...string) *url.URL {
	if !v.line(field, text, maxURLSize) || !v.references(field, text) || strings.HasPrefix(text, "${secret:") {
		return nil
	}
	u, err := url.Parse(secret.Replace(text, "1")) // fits a host, port, path or password
	scheme, _, hasScheme := strings.Cut(text, "://")
	switch {
	case text == "":
		v.add(field, "is missing or empty; give an address such as %s://example.com", schemes[0])
	case !hasScheme || !slices.Contains(schemes, strings.ToLower(scheme)):
		v.add(field, "has the wrong scheme or none; start it with %s://", strings.Join(schemes, ":// or "))
	case strings.Contains(text, " "):
		v.add(field, "holds a space; remove it or write %%20")
	case err != nil:
		v.add(field, "is not a URL; check its host and port, "+
			"and percent-encode special characters (%% itself is %%25)")
	case u.Hostname() == "":
		v.add(field, "has no host; give an address such as %s://example.com", schemes[0])
	case u.Port() != "" && !isPort(u.Port()) && !hasReference(text):
		v.add(field, "has a port out of range; give one from 1 to 65535")
	default:
		return u
	}
	return nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}
