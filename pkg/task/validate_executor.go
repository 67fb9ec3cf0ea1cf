package task

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tickrun/tickrun/pkg/secret"
)

// Limits of a command or request. Sizes are in bytes.
const (
	maxArgumentSize = 100 << 10 // Linux refuses an argument or variable past 128 KiB
	maxPayloadSize  = 1 << 20   // of stdin and of a body
	maxURLSize      = 16 << 10
	maxHeaderSize   = 16 << 10
	maxKeySize      = 256 // of a variable's, header's, method's or user's name
	maxVariables    = 1000
	maxHeaders      = 100
)

// generatedHeaders are those that every request gets from its run.
var generatedHeaders = []string{"Tickrun-Task", "Tickrun-Run", "Tickrun-Slot", "Content-Length", "Transfer-Encoding"}

func (v *validator) executor(s *Spec) {
	switch {
	case s.Func != "":
		v.name("func", s.Func, MaxNameLength)
		v.refuse("a task has only one of command, http and func; remove the others",
			setting{"func", s.Command != "" || s.HTTP != nil})
	case s.HTTP == nil:
		v.command(s)
	case s.Command != "":
		v.add("http", "a task has either command or http; remove one, or make two tasks and chain them with after")
	default:
		v.refuse("is for commands only; remove it from this http task",
			setting{"dir", s.Dir != ""}, setting{"env", len(s.Env) > 0}, setting{"shell", s.Shell != ""},
			setting{"stdin", s.Stdin != ""}, setting{"user", s.User != ""})
		v.request(s.HTTP)
	}
}

func (v *validator) command(s *Spec) {
	if strings.TrimSpace(s.Command) == "" {
		v.add("command", "is missing or empty; give the task a command, or http with a url")
	}
	v.text("command", s.Command, maxArgumentSize)
	v.line("dir", s.Dir, maxLineSize)
	v.environment(s.Env)
	if v.line("shell", s.Shell, maxLineSize) && strings.Contains(s.Shell, " -") {
		v.add("shell", "holds options; give the program alone, such as /bin/bash, and start the command with set -e or the like")
	}
	v.text("stdin", s.Stdin, maxPayloadSize)
	if v.line("user", s.User, maxKeySize) && strings.ContainsAny(s.User, " :/") {
		v.add("user", "%q is not an account; give one user's name, such as www-data", s.User)
	}
	v.refuse("secret references are not resolved here; put the reference in env and use that variable in the command",
		setting{"command", hasReference(s.Command)}, setting{"dir", hasReference(s.Dir)}, setting{"stdin", hasReference(s.Stdin)})
}

func (v *validator) environment(env map[string]string) {
	if !v.count("env", len(env), maxVariables) {
		return
	}
	defer v.sortFrom(len(v.problems))
	for name, value := range env {
		if !v.key("env", name, "_") {
			continue
		}
		switch field := "env." + name; {
		case unicode.IsDigit(rune(name[0])):
			v.add(field, "a shell cannot read a name that starts with a digit; start it with a letter or _")
		case strings.HasPrefix(name, "TICKRUN_"):
			v.add(field, "names that start with TICKRUN_ are reserved; choose another, or set it inside the command")
		case v.text(field, value, maxArgumentSize):
			v.references(field, value)
		}
	}
}

// key checks a variable's or header's name. It quotes a bad one only up to the
// fault, because people type "NAME=value" there.
func (v *validator) key(field, name, punctuation string) bool {
	switch good := wordPrefix(name, punctuation); {
	case name == "":
		v.add(field, "has an empty name; write NAME: value")
	case good != name:
		v.add(field, "a name holds %q after %s; write NAME: value, with only ASCII letters, digits and %s in the name",
			[]rune(name[len(good):])[0], Quote(good), punctuation)
	case len(name) > maxKeySize:
		v.add(field, "a name has %d bytes; shorten it to %d", len(name), maxKeySize)
	default:
		return true
	}
	return false
}

func (v *validator) request(h *HTTP) {
	switch {
	case h.Method == "" && h.Body != "":
		v.add("http.body", "would be sent with GET, the default; add method: POST, or another method")
	case len(h.Method) > maxKeySize || strings.Trim(h.Method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "" || h.Method == http.MethodConnect:
		v.add("http.method", "cannot be %s; write a method in capitals, such as GET, POST, PUT, PATCH or DELETE", Quote(h.Method))
	}
	v.address("http.url", h.URL, "https", "http")
	v.headers(h.Headers)
	if v.text("http.body", h.Body, maxPayloadSize) {
		v.references("http.body", h.Body)
	}
	v.line("http.google_audience", h.GoogleAudience, maxLineSize)
}

func (v *validator) headers(headers map[string]string) {
	if !v.count("http.headers", len(headers), maxHeaders) {
		return
	}
	defer v.sortFrom(len(v.problems))
	seen := make(map[string]bool, len(headers))
	for name, value := range headers {
		if !v.key("http.headers", name, "-_.!#$%&'*+^`|~") {
			continue
		}
		field, canonical := "http.headers."+name, http.CanonicalHeaderKey(name)
		if seen[canonical] {
			v.add("http.headers", "has %s twice, in different letter case; keep one", canonical)
		}
		seen[canonical] = true
		if slices.Contains(generatedHeaders, canonical) {
			v.add(field, "is set by Tickrun for each run; remove it")
		} else if v.line(field, strings.ReplaceAll(value, "\t", " "), maxHeaderSize) {
			v.references(field, value)
		}
	}
}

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
		v.add(field, "is not a URL; check its host and port, and percent-encode special characters (%% itself is %%25)")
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
