package service_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/service"
	"github.com/tickrun/tickrun/pkg/task"
)

func errorOf[T any](_ T, err error) error { return err }

func TestHeavyReadsWaitForTheirOwnKind(t *testing.T) {
	t.Parallel()
	n := start(t)
	for kind, reads := range map[string]func(context.Context) []error{
		"exports": func(ctx context.Context) []error {
			return []error{
				errorOf(n.Export(ctx, admin)),
				errorOf(n.Apply(ctx, admin, api.ApplyParams{DryRun: true}, task.Definitions{})),
			}
		},
		"lists": func(ctx context.Context) []error {
			return []error{
				errorOf(n.ListTasks(ctx, admin, api.ListTasksParams{})),
				errorOf(n.ListRuns(ctx, admin, api.ListRunsParams{})),
				errorOf(n.ListAudit(ctx, admin, api.ListAuditParams{})),
				errorOf(n.Overview(ctx, admin, 5)),
			}
		},
		"polls": func(ctx context.Context) []error {
			return []error{
				errorOf(n.GetRunOutput(ctx, admin, "job", 1, api.GetRunOutputParams{})),
				errorOf(n.FollowRun(ctx, admin, "job", 1)),
			}
		},
	} {
		release := must(service.Occupy(t.Context(), n.Service, kind))
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		for i, err := range reads(ctx) {
			if statusOf(err) != http.StatusServiceUnavailable {
				t.Errorf("read %d did not wait among the %s: %v", i, kind, err)
			}
		}
		cancel()
		must(n.GetStatus(t.Context(), admin))
		release()
	}
}
