package task

import (
	"fmt"
	"strings"
	"testing"
)

func TestCodesMustFitTheirTask(t *testing.T) {
	request := &HTTP{URL: "https://shop.example"}
	for _, c := range []struct {
		spec Spec
		want string
	}{
		{Spec{Command: "x", SucceedOn: []int{0, 255}, NoWorkOn: []int{75}}, "[]"},
		{Spec{HTTP: request, SucceedOn: []int{100, 599}, NoWorkOn: []int{204}}, "[]"},
		{Spec{Command: "x", SucceedOn: []int{404}}, "succeed_on: lists 404; give exit codes from 0 to 255"},
		{Spec{Command: "x", NoWorkOn: []int{-1}}, "no_work_on: is -1"},
		{Spec{HTTP: request, NoWorkOn: []int{0}}, "no_work_on: lists 0; give HTTP statuses from 100 to 599"},
		{Spec{HTTP: request, SucceedOn: []int{600}}, "succeed_on: is 600"},
		{Spec{Command: "x", SucceedOn: []int{0, 3}, NoWorkOn: []int{3}}, "no_work_on: lists 3, as succeed_on does"},
		{Spec{External: true, Schedule: "@daily", SucceedOn: []int{0, 24}}, "[]"},
		{Spec{External: true, Schedule: "@daily", NoWorkOn: []int{404}}, "give exit codes from 0 to 255"},
		{Spec{Func: "f", SucceedOn: []int{0}}, "remove it from this func task"},
	} {
		c.spec.Name = "a"
		if got := fmt.Sprint(c.spec.Validate()); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
