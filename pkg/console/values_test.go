package console

import (
	"net/http"
	"testing"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/service/servicetest"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestRunPageListsValues(t *testing.T) {
	s := start(t)
	s.define(task.Spec{
		Name: "report", Command: `echo "FILE=$WHO.csv" >>"$TICKRUN_OUTPUT"`,
		Params: []task.Param{{Name: "WHO"}}, Outputs: []string{"FILE"},
	})
	u := s.signedIn(servicetest.AdminToken)
	u.post("/tasks/report/run", nil).want(http.StatusOK, "parameter WHO is required", "--param WHO=VALUE")

	request := api.RunRequest{Params: map[string]string{"WHO": "<i>ann"}}
	must(s.RunTask(t.Context(), admin, "report", api.RunTaskParams{}, request))
	u.get("/tasks/report/runs/1").want(http.StatusOK, "Parameters", "WHO=<i>ann", "Outputs", "FILE=<i>ann.csv")
}
