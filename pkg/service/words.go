package service

import (
	"fmt"
	"strings"

	"github.com/tickrun/tickrun/pkg/task"
)

// someNames quotes the first few of a list that may be long.
func someNames(names []string) string {
	const shown = 5
	text := strings.Join(convert(names[:min(len(names), shown)], task.Quote), ", ")
	if len(names) > shown {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}

// lasting describes a pause or a token, of which zero has no end.
func lasting(d task.Duration) string {
	if d == 0 {
		return "with no end"
	}
	return "for " + d.String()
}
