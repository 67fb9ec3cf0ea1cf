package console

import (
	"net/http"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/timetext"
)

// backfillPage counts the slots of a range, once one is given, before it offers
// to run them.
func (v *visit) backfillPage() error {
	t, err := v.service.GetTask(v.ctx, v.caller, v.name)
	if err != nil {
		return err
	}
	data, status := struct {
		Task    api.Task
		Counted api.Backfill
		Problem string
	}{Task: t}, http.StatusOK
	if v.r.Form.Has("from") {
		data.Counted, err = v.startBackfill(true)
		if err != nil {
			problem := v.service.Explain(v.ctx, err)
			data.Problem, status = sentence(problem.Detail), problem.Status
		}
	}
	return v.render(status, "backfill", page{Title: "Backfill " + v.name, Section: "tasks", Data: data})
}

func (v *visit) backfill() error {
	started, err := v.startBackfill(false)
	told := "Queued " + plural(started.Count, "slot") + " to run in order, from the next tick."
	return v.conclude(taskPath(v.name), told, err)
}

func (v *visit) cancelBackfill() error {
	canceled, err := v.service.CancelBackfill(v.ctx, v.caller, v.name)
	return v.conclude(taskPath(v.name), "Canceled the backfill, and dropped "+plural(canceled.Remaining, "slot")+".", err)
}

func (v *visit) startBackfill(dryRun bool) (api.Backfill, error) {
	zone, err := schedule.Zone(v.field("zone"))
	if err != nil {
		return api.Backfill{}, badRequest("%v", err)
	}
	from, fromErr := timetext.Time(v.field("from"), zone)
	to, toErr := timetext.Time(v.field("to"), zone)
	if fromErr != nil || toErr != nil {
		return api.Backfill{}, badRequest("give both ends of the range a date and a time, such as 2027-03-01T09:00")
	}
	return v.service.StartBackfill(v.ctx, v.caller, v.name, api.BackfillRequest{From: from, To: to, DryRun: dryRun})
}
