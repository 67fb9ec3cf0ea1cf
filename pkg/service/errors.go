package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/engine"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// MaxFaults is how many faults of one request are listed.
const MaxFaults = 1000

// Explain turns any error of the service into what its caller may be told.
// What a database or driver said goes only to the log.
func (s *Service) Explain(ctx context.Context, err error) *api.Problem {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem
	}
	var problem *api.Problem
	switch {
	case errors.Is(err, task.ErrRefused):
		return conflict("%v", err)
	case errors.Is(err, store.ErrBadCursor):
		return badRequest("%v; start again without one", store.ErrBadCursor)
	case errors.Is(err, engine.ErrDraining):
		return api.NewProblem(http.StatusServiceUnavailable, "%v; try another node, or again shortly", engine.ErrDraining)
	case errors.Is(err, store.ErrNewerSchema):
		return api.NewProblem(http.StatusServiceUnavailable, "%v, so this node changes nothing; use an upgraded node",
			store.ErrNewerSchema)
	case errors.Is(err, store.ErrUpgrading):
		return api.NewProblem(http.StatusServiceUnavailable, "%v; try again in a minute", store.ErrUpgrading)
	case errors.Is(err, engine.ErrBusy):
		return api.NewProblem(http.StatusTooManyRequests, "%v; tick less often", engine.ErrBusy)
	case errors.Is(err, store.ErrInDoubt):
		problem = api.NewProblem(http.StatusServiceUnavailable, "the database went away while committing, "+
			"so the change may or may not have been made; look before trying again")
	case errors.Is(err, store.ErrUnavailable):
		problem = api.NewProblem(http.StatusServiceUnavailable,
			"%v; try again shortly, or see the node's log", store.Public(err))
	default:
		problem = api.NewProblem(http.StatusInternalServerError, "the node failed; its log has the cause")
	}
	if ctx.Err() == nil { // otherwise the caller hung up
		s.log.Error("request failed", "error", err)
	}
	return problem
}

func badRequest(format string, args ...any) *api.Problem {
	return api.NewProblem(http.StatusBadRequest, format, args...)
}

func notFound(format string, args ...any) *api.Problem {
	return api.NewProblem(http.StatusNotFound, format, args...)
}

func conflict(format string, args ...any) *api.Problem {
	return api.NewProblem(http.StatusConflict, format, args...)
}

func noSuchTask(name string) *api.Problem { return notFound("there is no task %s", task.Quote(name)) }

// ifMissing replaces the store's ErrNotFound with a problem that names the thing.
func ifMissing(err error, problem *api.Problem) error {
	if errors.Is(err, store.ErrNotFound) {
		return problem
	}
	return err
}

// Invalid is the problem of definitions that have one fault or more.
func Invalid(faults []task.Fault) *api.Problem {
	problem := api.NewProblem(http.StatusUnprocessableEntity, "%s", faults[0])
	switch {
	case len(faults) > MaxFaults:
		problem.Detail = fmt.Sprintf("more than %d faults, so nothing was changed; the first: %s", MaxFaults, faults[0])
	case len(faults) > 1:
		problem.Detail = fmt.Sprintf("%d faults, so nothing was changed; the first: %s", len(faults), faults[0])
	}
	for _, f := range faults[:min(len(faults), MaxFaults)] {
		problem.Faults = append(problem.Faults, apiFault(f))
	}
	return problem
}

func apiFault(f task.Fault) api.Fault {
	return api.Fault{Section: f.Section, Index: f.Index, Name: f.Name, Field: f.Field, Message: f.Message}
}

func fault(section string, index int, name, field, format string, args ...any) task.Fault {
	problem := task.Problem{Field: field, Message: fmt.Sprintf(format, args...)}
	return task.Fault{Section: section, Index: index, Name: name, Problem: problem}
}

// Bounds of every list in a reply.
const (
	defaultPage = 100
	maxPage     = 1000
)

// listSize checks a limit or count, of which zero means the default.
func listSize(parameter string, asked, byDefault int) (int, error) {
	if asked < 0 || asked > maxPage {
		return 0, badRequest("%s is %d; give a number from 1 to %d", parameter, asked, maxPage)
	}
	return cmp.Or(asked, byDefault), nil
}
