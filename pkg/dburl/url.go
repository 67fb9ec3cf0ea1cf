// Package dburl reads database URLs, and keeps their passwords out of errors
// and logs. PostgreSQL is in pgurl, so that only its users link its driver.
package dburl

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// Escaping tells how to fix a password that broke its URL.
const Escaping = "in a user name, password or option write " +
	"@ as %40, / as %2F, ? as %3F, # as %23, & as %26 and % as %25"

const mask = "xxxxx"

var (
	schemePattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+]*$`)
	// PostgreSQL takes several hosts, with commas between them.
	hostPattern = regexp.MustCompile(`^(\[[\w:.%]+\]|[\pL\w.%-]*)(:\d{1,5})?$`)
	// What a driver's own notation looks like: user:password@tcp(host)/name or password=value.
	credentialPattern = regexp.MustCompile(`(?is):.*@|(pass\w*|pwd)\s*=|:/`)
)

// Parts is a database URL whose password has a certain beginning and end.
type Parts struct {
	Scheme string        // in lower case
	User   *url.Userinfo // nil if there is none
	// The rest are as they were typed, without their leading / or ?.
	Host, Name, Options string
}

// Split takes a URL apart. It refuses one in which a piece of the password
// could pass for a host or a database name, which drivers put in their errors.
// net/url does not, and quotes the whole URL in its own.
func Split(raw string) (Parts, error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(raw), "://")
	if !found || !schemePattern.MatchString(scheme) {
		return Parts{}, errors.New("database URL: " +
			"want postgres://user:password@host:port/name or mysql://user:password@host:port/name")
	}
	parts := Parts{Scheme: strings.ToLower(scheme)}
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		var err error
		if parts.User, err = parseUser(rest[:at]); err != nil {
			return Parts{}, err
		}
		rest = rest[at+1:]
	}
	rest, parts.Options, _ = strings.Cut(rest, "?")
	parts.Host, parts.Name, _ = strings.Cut(rest, "/")
	for host := range strings.SplitSeq(parts.Host, ",") {
		if !hostPattern.MatchString(host) {
			return Parts{}, errors.New("database URL: the host or port is malformed; want user:password@host:port/name")
		}
	}
	if strings.ContainsAny(parts.Name, "=:") {
		return Parts{}, errors.New("database URL: the database name holds = or :; " +
			"put ? before the options, or write = as %3D and : as %3A")
	}
	return parts, nil
}

func parseUser(text string) (*url.Userinfo, error) {
	if strings.ContainsAny(text, "/?") {
		return nil, errors.New("database URL: an @ follows a / or ?, so it is unclear where the password ends; " + Escaping)
	}
	name, password, hasPassword := strings.Cut(text, ":")
	name, nameErr := url.PathUnescape(name)
	password, passwordErr := url.PathUnescape(password)
	switch {
	case nameErr != nil || passwordErr != nil:
		return nil, errors.New("database URL: the user name or password holds a bare %; " + Escaping)
	case hasPassword:
		return url.UserPassword(name, password), nil
	}
	return url.User(name), nil
}

// HasPasswordOption reports whether a password is among the options. If so, no
// error may quote an option: it could be what follows a bare & in the password.
func (p Parts) HasPasswordOption() bool {
	for option := range strings.SplitSeq(p.Options, "&") {
		text, err := url.PathUnescape(option)
		if err != nil {
			text = option
		}
		if passwordOption.MatchString(text) {
			return true
		}
	}
	return false
}

var passwordOption = regexp.MustCompile(`(?i)(pass(word|wd)?|pwd)\s*=`)

// Address is the URL without its options.
func (p Parts) Address() string {
	user := ""
	if p.User != nil {
		user = p.User.String() + "@"
	}
	return p.Scheme + "://" + user + p.Host + "/" + p.Name
}

// Redact names a database for a log: a URL without its password and options,
// or a file's path as it is. Of a malformed URL it shows nothing.
func Redact(raw string) string {
	parts, err := Split(raw)
	switch {
	case err != nil && credentialPattern.MatchString(raw):
		return "(malformed database URL)"
	case err != nil:
		return raw
	}
	if _, hasPassword := parts.User.Password(); hasPassword {
		parts.User = url.UserPassword(parts.User.Username(), mask)
	}
	return parts.Address()
}
