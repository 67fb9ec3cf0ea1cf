package task

import (
	"maps"
	"strings"
)

// Hidden stands for a value that may be a credential.
const Hidden = "[hidden]"

// HideSpec returns the definition without the values that may be credentials.
func HideSpec(s Spec) Spec {
	s.Env, s.Stdin = hideValues(s.Env), hide(s.Stdin)
	if s.HTTP != nil {
		h := *s.HTTP
		h.URL, h.Headers, h.Body = HideURL(h.URL, true), hideValues(h.Headers), hide(h.Body)
		s.HTTP = &h
	}
	return s
}

// HideChannel hides the URL's path too, which for a chat service is the credential.
func HideChannel(c Channel) Channel {
	c.URL = HideURL(c.URL, false)
	c.Secret, c.Username, c.Password = hide(c.Secret), hide(c.Username), hide(c.Password)
	return c
}

func hide(value string) string {
	if value == "" {
		return ""
	}
	return Hidden
}

func hideValues(values map[string]string) map[string]string {
	hidden := maps.Clone(values)
	for name := range hidden {
		hidden[name] = Hidden
	}
	return hidden
}

// HideURL works on the text, since a URL with secret references does not parse.
func HideURL(address string, keepPath bool) string {
	var query, path string
	if i := strings.IndexAny(address, "?#"); i >= 0 {
		address, query = address[:i], address[i:i+1]+Hidden
	}
	scheme, host := "", address
	if before, after, found := strings.Cut(address, "://"); found {
		scheme, host = before+"://", after
	}
	if i := strings.IndexByte(host, '/'); i >= 0 {
		host, path = host[:i], host[i:]
	}
	if i := strings.LastIndexByte(host, '@'); i >= 0 {
		host = Hidden + host[i:]
	}
	if !keepPath && path != "" {
		path = "/" + hide(path[1:])
	}
	return scheme + host + path + query
}
