package console

import (
	"net/http"
	"testing"

	"github.com/tickrun/tickrun/pkg/service/servicetest"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestARunWithNoWorkIsCalmAndShowsWhatItUsed(t *testing.T) {
	s := start(t)
	s.define(task.Spec{Name: "poll", Command: "exit 75", NoWorkOn: []int{75}})
	s.runToEnd("poll")

	u := s.signedIn(servicetest.ReadToken)
	u.get("/tasks/poll/runs/1").want(http.StatusOK, "No work", "Peak memory", "iB", "CPU time")
	if got := outcomeMark(task.NoWork); got.Shape == outcomeMark(task.Failed).Shape {
		t.Errorf("it is marked as %s", got.Shape)
	}
}
