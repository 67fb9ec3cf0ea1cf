package console

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

// requestRun never leaves a run without an open request, since a serverless
// host stops the CPU after the last reply. The script asks for the run here, and
// holds serveRun open from the run's page. Without it, this request waits.
func (v *visit) requestRun() (err error) {
	var n int64
	if v.field("follow") != "" {
		n, err = v.service.RequestRun(v.ctx, v.caller, v.name)
	} else {
		v.stayOpen()
		started, runErr := v.service.RunTask(v.ctx, v.caller, v.name, api.RunTaskParams{}, api.RunRequest{})
		n, err = started.Number, runErr
	}
	if err != nil {
		return v.conclude(taskPath(v.name), "", err)
	}
	v.redirect(runPath(v.name, n))
	return nil
}

func (v *visit) serveRun() error {
	v.stayOpen()
	err := v.service.ServeRun(v.ctx, v.caller, v.name)
	if err == nil {
		v.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// stayOpen lifts the write timeout, which fails only on a connection that is gone.
func (v *visit) stayOpen() { _ = http.NewResponseController(v.w).SetWriteDeadline(time.Time{}) }

// cancel names the run that was on the screen, so that it cannot hit a later one.
func (v *visit) cancel() error {
	n, err := strconv.ParseInt(v.field("number"), 10, 64)
	if err != nil {
		return badRequest("the form names no run to cancel")
	}
	result, err := v.service.CancelTask(v.ctx, v.caller, v.name, api.CancelTaskParams{Number: n})
	if result.Number == 0 { // no run was stopped, so the one asked for may have no page
		return v.conclude(taskPath(v.name), result.Message, err)
	}
	return v.conclude(v.back(), result.Message, err)
}

func (v *visit) back() string { return v.localPath(v.field("back")) }

func (v *visit) selection() (api.Selection, error) {
	s := api.Selection{Names: v.r.PostForm["name"], All: v.field("all") != ""}
	if len(s.Names) == 0 && !s.All {
		return s, badRequest("select some tasks first")
	}
	return s, nil
}

func (v *visit) pause() error {
	s, err := v.selection()
	if err != nil {
		return v.conclude(v.back(), "", err)
	}
	length, err := parseDuration(v.field("for"))
	if err != nil {
		return v.conclude(v.back(), "", badRequest("nothing was paused: %v", err))
	}
	request := api.BulkPauseRequest{Names: s.Names, All: s.All, For: length, Reason: v.field("reason")}
	paused, err := v.service.PauseTasks(v.ctx, v.caller, request)
	return v.conclude(v.back(), "Paused "+plural(paused.Count, "task")+".", err)
}

func (v *visit) resume() error {
	s, err := v.selection()
	if err != nil {
		return v.conclude(v.back(), "", err)
	}
	resumed, err := v.service.ResumeTasks(v.ctx, v.caller, s)
	told := []string{"Resumed " + plural(resumed.Count, "task") + "."}
	var passed, stillPaused int64
	for _, t := range resumed.Tasks {
		if t.Passed != nil {
			passed += t.Passed.Count
		}
		if t.StillPaused {
			stillPaused++
		}
	}
	atLeast := ""
	if resumed.Truncated {
		atLeast = "At least "
	}
	if passed > 0 {
		told = append(told, atLeast+plural(passed, "slot")+" went by meanwhile and will not run, unless you backfill.")
	}
	if stillPaused > 0 {
		told = append(told, atLeast+plural(stillPaused, "task")+" had been paused separately, and that pause stays.")
	}
	return v.conclude(v.back(), strings.Join(told, " "), err)
}

func (v *visit) delete() error {
	params := api.DeleteTaskParams{IfMatch: v.field("version")}
	if err := v.service.DeleteTask(v.ctx, v.caller, v.name, params); err != nil {
		return v.conclude(taskPath(v.name), "", err)
	}
	return v.conclude("/tasks", fmt.Sprintf("Deleted %s. Its runs stay in the history.", task.Quote(v.name)), nil)
}
