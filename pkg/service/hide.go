package service

import (
	"maps"
	"slices"
	"strings"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

// hideSpec returns the definition as roles below admin see it.
func hideSpec(s task.Spec) task.Spec {
	s.Env, s.Stdin = hideValues(s.Env), hide(s.Stdin)
	if s.HTTP != nil {
		h := *s.HTTP
		h.URL, h.Headers, h.Body = hideURL(h.URL, true), hideValues(h.Headers), hide(h.Body)
		s.HTTP = &h
	}
	return s
}

// hideChannel hides the URL's path too, which for a chat service is the credential.
func hideChannel(c task.Channel) task.Channel {
	c.URL, c.Secret, c.Username, c.Password = hideURL(c.URL, false), hide(c.Secret), hide(c.Username), hide(c.Password)
	return c
}

func hide(value string) string {
	if value == "" {
		return ""
	}
	return api.Hidden
}

func hideValues(values map[string]string) map[string]string {
	hidden := maps.Clone(values)
	for name := range hidden {
		hidden[name] = api.Hidden
	}
	return hidden
}

// hideURL works on the text, since a URL with secret references does not parse.
func hideURL(address string, keepPath bool) string {
	var query, path string
	if i := strings.IndexAny(address, "?#"); i >= 0 {
		address, query = address[:i], address[i:i+1]+api.Hidden
	}
	scheme, host := "", address
	if before, after, found := strings.Cut(address, "://"); found {
		scheme, host = before+"://", after
	}
	if i := strings.IndexByte(host, '/'); i >= 0 {
		host, path = host[:i], host[i:]
	}
	if i := strings.LastIndexByte(host, '@'); i >= 0 {
		host = api.Hidden + host[i:]
	}
	if !keepPath && path != "" {
		path = "/" + hide(path[1:])
	}
	return scheme + host + path + query
}

// placeholders finds values that were read below admin and sent back. Storing
// them would silently destroy the real ones.
func placeholders(d *task.Definitions) []task.Fault {
	var faults []task.Fault
	check := func(section string, index int, name, field string, isPlaceholder bool) {
		if isPlaceholder {
			faults = append(faults, fault(section, index, name, field,
				"holds %s in place of a value that only admins see; read or export it with an admin token", api.Hidden))
		}
	}
	anyHidden := func(values map[string]string) bool {
		return len(values) > 0 && slices.Contains(slices.Collect(maps.Values(values)), api.Hidden)
	}
	for i := range d.Tasks {
		s := &d.Tasks[i]
		check(task.SectionTasks, i, s.Name, "env", anyHidden(s.Env))
		check(task.SectionTasks, i, s.Name, "stdin", s.Stdin == api.Hidden)
		if h := s.HTTP; h != nil {
			check(task.SectionTasks, i, s.Name, "http.url", strings.Contains(h.URL, api.Hidden))
			check(task.SectionTasks, i, s.Name, "http.headers", anyHidden(h.Headers))
			check(task.SectionTasks, i, s.Name, "http.body", h.Body == api.Hidden)
		}
	}
	for i, c := range d.Channels {
		check(task.SectionChannels, i, c.Name, "url", strings.Contains(c.URL, api.Hidden))
		check(task.SectionChannels, i, c.Name, "secret", c.Secret == api.Hidden)
		check(task.SectionChannels, i, c.Name, "username", c.Username == api.Hidden)
		check(task.SectionChannels, i, c.Name, "password", c.Password == api.Hidden)
	}
	return faults
}
