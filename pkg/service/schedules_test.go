package service_test

import (
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestStoredAmbiguousScheduleStaysAndRestores(t *testing.T) {
	t.Parallel()
	n, ctx := start(t), t.Context()
	old := task.Spec{Name: "old", Schedule: "0 0 9 ? * 2-6", Command: "true"}
	if err := n.Store.Update(ctx, func(tx *store.Tx) error { return tx.Define([]task.Spec{old}) }); err != nil {
		t.Fatal(err)
	}
	exported := must(n.Export(ctx, admin))
	for _, defs := range []task.Definitions{{Tasks: []task.Spec{old}}, exported} {
		if result := must(n.Apply(ctx, admin, api.ApplyParams{}, defs)); result.Unchanged != 1 {
			t.Errorf("applying %q: got %+v", defs.Tasks[0].Schedule, result)
		}
	}
	restored := must(start(t).Apply(ctx, admin, api.ApplyParams{}, exported))
	if words := restored.Tasks[0].Words; words != "At 09:00 on Tuesday to Saturday (UTC)" {
		t.Errorf("restored: got %q", words)
	}
	old.Command = "false"
	must(n.PutTask(ctx, admin, "old", api.PutTaskParams{IfMatch: "*"}, old))
	must(n.PreviewSchedule(ctx, admin, api.PreviewOf(&old, nil, 1)))

	old.Name = "new"
	if _, err := n.CreateTask(ctx, admin, old); statusOf(err) != 422 {
		t.Errorf("a new task: got %v", err)
	}
	if _, err := n.PreviewSchedule(ctx, admin, api.PreviewOf(&old, nil, 1)); statusOf(err) != 400 {
		t.Errorf("its preview: got %v", err)
	}
}

func TestPreviewHeedsStartEndAndEnabled(t *testing.T) {
	t.Parallel()
	n, from := start(t), time.Date(2099, 3, 1, 1, 0, 0, 0, time.UTC)
	spec := task.Spec{Schedule: "0 9 * * *", Timezone: "Asia/Shanghai"}
	spec.StartsAt, spec.EndsAt = &from, new(from.AddDate(0, 0, 2))
	preview := must(n.PreviewSchedule(t.Context(), admin, api.PreviewOf(&spec, nil, 5)))
	const words = "At 09:00 every day; not before 2099-03-01 09:00; only before 2099-03-03 09:00"
	if preview.Words != words || len(preview.Next) != 2 || !preview.Next[0].Equal(from) {
		t.Errorf("got %+v", preview)
	}
	spec.Enabled = new(false)
	preview = must(n.PreviewSchedule(t.Context(), admin, api.PreviewOf(&spec, nil, 5)))
	if preview.Words != "Disabled; otherwise a"+words[1:] || len(preview.Next) != 0 {
		t.Errorf("disabled: got %+v", preview)
	}
}
