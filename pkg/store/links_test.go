package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestLinksFollowEachEdit(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		for edit, tags := range [][]string{{"a"}, {"a"}, {"a", "b"}, {"A", "b"}, {"b"}, nil, {"a"}} {
			f.define(many(2, func(i int, s *task.Spec) {
				s.Retries, s.Tags = edit, tags
				if i == 1 {
					s.Tags = []string{"steady"}
				}
			})...)
			for _, tag := range []string{"a", "A", "b"} {
				tagged := "[]"
				if slices.Contains(tags, tag) {
					tagged = "[task-0000]"
				}
				want(t, fmt.Sprint(tag, " among ", tags), f.list(TaskFilter{Tag: tag}, ByName, 10), tagged)
			}
			want(t, "steady", f.list(TaskFilter{Tag: "steady"}, ByName, 10), "[task-0001]")
		}
	})
}
