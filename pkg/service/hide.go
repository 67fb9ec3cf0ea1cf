package service

import (
	"maps"
	"slices"
	"strings"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

// These give definitions as roles below admin see them.
var hideSpec, hideChannel, hideURL = task.HideSpec, task.HideChannel, task.HideURL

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
