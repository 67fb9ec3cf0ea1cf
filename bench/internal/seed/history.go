package seed

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/tickrun/tickrun/bench/internal/rig"
	"github.com/tickrun/tickrun/pkg/task"
)

const (
	// span is how far back the past goes: within the default retention.
	span     = 25 * 24 * time.Hour
	nodeName = "node-1"
)

// history is a made-up past, in which the tasks took turns at an even pace.
// Each run follows from its task's index and its number alone.
type history struct {
	ids      []int64
	specs    []task.Spec
	runsEach int
	end      task.Time
}

// run gives a run's slot and ending. One task in 50 always fails, and other runs now and then.
func (h *history) run(index, number int) (task.Time, task.Ending) {
	random := rand.New(rand.NewPCG(uint64(index), uint64(number)))
	turn, turns := (number-1)*len(h.ids)+index, h.runsEach*len(h.ids)
	first := h.end.Std().Add(-span - time.Hour)
	slot := task.At(first.Add(span / time.Duration(turns) * time.Duration(turn)).Truncate(time.Second))
	end := task.Ending{
		StartedAt: slot + task.Time(random.IntN(40)),
		Exectime:  time.Duration(random.ExpFloat64()*800_000) * time.Microsecond,
	}

	end.Outcome, end.HTTPStatus, end.ExitCode = task.Succeeded, http.StatusOK, new(0)
	output := fmt.Sprintf("processed %d records\n", random.IntN(5000))
	switch luck := random.IntN(10_000); {
	case luck == 0:
		end.Outcome, end.HTTPStatus, end.ExitCode, end.Error = task.TimedOut, 0, nil, "timed out"
	case luck < 100 || index%50 == 7:
		end.Outcome, end.HTTPStatus, end.ExitCode = task.Failed, http.StatusBadGateway, new(1)
		end.Error = "the upstream service is away"
		output += strings.Repeat("  at a frame of a stack trace\n", 20)
	}
	if h.specs[index].Kind() == task.KindHTTP {
		end.ExitCode = nil
	} else {
		end.HTTPStatus = 0
	}
	end.Output = task.Output{Kept: []byte(output), Size: int64(len(output))}
	return slot, end
}

// replay takes a task through its past by the product's own rules. Saving it
// then records the latest run.
func (h *history) replay(index int, t *task.Task) {
	for number := 1; number <= h.runsEach; number++ {
		slot, end := h.run(index, number)
		t.State.Number, t.State.LastSlot, t.State.Retry = int64(number), slot, nil
		start := task.Start{Slot: slot, Due: slot, Attempt: 1, Cause: task.BySchedule}
		t.State.Current = &task.Flight{Start: start, Node: nodeName}
		t.Finish(end.StartedAt.Add(end.Exectime), end)
	}
	// What followed from those runs is long over.
	t.State.Retry, t.Effects = nil, task.Effects{Recorded: t.Effects.Recorded}
}

// insertEarlierRuns writes all but each task's latest run, oldest first. It is
// the one place that knows the store's format. No value needs escaping, so
// literals serve all three databases.
func (h *history) insertEarlierRuns(ctx context.Context, database *rig.Database) error {
	const insert = "INSERT INTO tickrun_runs (started_at, task_id, number, outcome, detail, output_size, output) VALUES "
	const statementBytes = 200 << 10
	db, err := database.Open()
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it fails after a commit
	var rows []byte
	for turn, turns := 0, (h.runsEach-1)*len(h.ids); turn < turns; turn++ {
		rows = h.appendRow(rows, turn%len(h.ids), turn/len(h.ids)+1)
		if len(rows) < statementBytes && turn < turns-1 {
			continue
		}
		if _, err := tx.ExecContext(ctx, insert+string(rows[1:])); err != nil {
			return err
		}
		rows = rows[:0]
	}
	return tx.Commit()
}

func (h *history) appendRow(rows []byte, index, number int) []byte {
	slot, end := h.run(index, number)
	rows = fmt.Appendf(rows, `,(%d,%d,%d,'%s',`, end.StartedAt, h.ids[index], number, end.Outcome)
	rows = fmt.Appendf(rows, `'{"slot":%d,"finished_at":%d,"exectime":%g,"attempt":1,"cause":"schedule","node":"%s"`,
		slot, end.StartedAt.Add(end.Exectime), float64(end.Exectime.Microseconds())/1e6, nodeName)
	if end.ExitCode != nil {
		rows = fmt.Appendf(rows, `,"exit_code":%d`, *end.ExitCode)
	}
	if end.HTTPStatus != 0 {
		rows = fmt.Appendf(rows, `,"http_status":%d`, end.HTTPStatus)
	}
	if end.Error != "" {
		rows = fmt.Appendf(rows, `,"error":"%s"`, end.Error)
	}
	return fmt.Appendf(rows, `}',%d,'%s')`, end.Output.Size, end.Output.Kept)
}
