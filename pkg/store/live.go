package store

import (
	"context"

	"github.com/tickrun/tickrun/pkg/task"
)

// Progress is the output so far of a run in progress.
type Progress struct {
	TaskID, Number int64
	Output         task.Output
	// Shared is the size of the output when it was last shared.
	Shared int64
}

// Share makes new output readable from any node. It writes only the new bytes,
// and drops those that have fallen between the kept ends.
func (s *Store) Share(ctx context.Context, progress []Progress) error {
	return s.updateOwnRuns(ctx, func(tx *Tx) error {
		var rows [][]any
		for _, p := range progress {
			for start, piece := range p.Output.Pieces() {
				if skip := max(p.Shared-start, 0); skip < int64(len(piece)) {
					rows = append(rows, []any{p.TaskID, p.Number, start + skip, start + int64(len(piece)), piece[skip:]})
				}
			}
			if p.Shared > 0 && p.Output.Size > 2*task.OutputEdge {
				err := tx.exec(
					"DELETE FROM tickrun_live WHERE task_id = ? AND number = ? AND start_offset >= ? AND end_offset <= ?",
					p.TaskID, p.Number, task.OutputEdge, p.Output.Size-task.OutputEdge)
				if err != nil {
					return err
				}
			}
		}
		return tx.insert("tickrun_live", []string{"task_id", "number", "start_offset", "end_offset", "data"}, rows)
	})
}

type livePiece struct {
	taskID, number, start int64
	data                  []byte
}

// liveOutputs puts together what was shared of these tasks' runs in progress.
func (tx *Tx) liveOutputs(tasks []*task.Task) (map[int64]task.Output, error) {
	// Each run's last piece comes first, and gives its size.
	pieces, err := collect(tx, func(p *livePiece) []any { return []any{&p.taskID, &p.number, &p.start, &p.data} },
		"SELECT task_id, number, start_offset, data FROM tickrun_live WHERE task_id IN (?) ORDER BY end_offset DESC",
		idsOf(tasks))
	byID, outputs := index(tasks), map[int64]task.Output{}
	for _, p := range pieces {
		if p.number != byID[p.taskID].State.Number {
			continue
		}
		output, seen := outputs[p.taskID]
		if !seen {
			output.Size = p.start + int64(len(p.data))
			output.Kept = make([]byte, min(output.Size, 2*task.OutputEdge))
			outputs[p.taskID] = output
		}
		for start, kept := range output.Pieces() {
			if shift := p.start - start; shift >= 0 && shift < int64(len(kept)) {
				copy(kept[shift:], p.data)
			} else if shift < 0 && -shift < int64(len(p.data)) {
				copy(kept, p.data[-shift:])
			}
		}
	}
	return outputs, err
}
