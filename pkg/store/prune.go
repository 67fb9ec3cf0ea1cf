package store

import (
	"context"
	"errors"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// Retention says which runs are kept: those within both bounds, and always a
// task's latest few and its last failure.
type Retention struct {
	For  time.Duration
	Runs int64
}

// DefaultRetention is on unless a node is told otherwise.
var DefaultRetention = Retention{For: 30 * 24 * time.Hour, Runs: 1000}

const (
	keptLatest = 10
	// pruneRest is how long the whole cluster waits once pruning has caught up.
	pruneRest = 10 * time.Second
	pruneRows = 1000
)

// pruneProgress is stored, so that nodes that live for one tick still get on.
type pruneProgress struct {
	NextAt task.Time `json:"next_at"`
	// TaskID is how far the walk over tasks, for the count, has got.
	TaskID int64 `json:"task_id"`
	// Oldest is how far the walk over runs, for the age, has got.
	Oldest cursor `json:"oldest"`
}

// Prune deletes one small batch of old runs, and reports whether to go on.
// One node prunes at a time, and it locks no task.
func (s *Store) Prune(ctx context.Context, keep Retention) (more bool, err error) {
	var progress pruneProgress
	err = s.transact(ctx, s.pools.read, autocommit, func(tx *Tx) error {
		err := tx.setting(settingPrune, "", &progress)
		more = progress.NextAt <= tx.Now
		return err
	})
	if err != nil || !more {
		return false, err
	}
	err = s.Update(ctx, func(tx *Tx) error {
		more = false
		if err := tx.setting(settingPrune, tx.traits.skipLocked, &progress); errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		surplus, err := tx.pruneByCount(keep, &progress)
		if err != nil {
			return err
		}
		aged, err := tx.pruneByAge(keep, &progress)
		if err != nil {
			return err
		}
		if more = surplus || aged; !more {
			progress.NextAt = tx.Now.Add(pruneRest)
			if err := tx.tidy(keep); err != nil {
				return err
			}
		}
		return tx.setSetting(settingPrune, &progress)
	})
	return more, err
}

var runKeys = []string{"task_id", "number"}

// pruneByCount looks at the next tasks in turn. It goes on while it finds work.
func (tx *Tx) pruneByCount(keep Retention, progress *pruneProgress) (more bool, err error) {
	var rows [][]any
	var taskID, number int64
	kept, end := max(keep.Runs, keptLatest), progress.TaskID+pruneRows
	err = tx.rows(`SELECT r.task_id, r.number FROM tickrun_states s `+tx.traits.joinInOrder+` tickrun_runs r`+tx.using("tickrun_runs_task")+`
		WHERE s.id > ? AND s.id <= ? AND s.number > ? AND r.task_id = s.id AND r.number <= s.number - ? - CASE s.status WHEN 1 THEN 1 ELSE 0 END AND r.number <> s.last_failure
		ORDER BY s.id LIMIT ?`, []any{progress.TaskID, end, kept, kept, pruneRows}, []any{&taskID, &number}, func() error {
		rows = append(rows, []any{taskID, number})
		return nil
	})
	if err != nil {
		return false, err
	}
	if len(rows) == pruneRows {
		progress.TaskID = taskID - 1
	} else if lastID, err := tx.lastTaskID(); err != nil {
		return false, err
	} else if progress.TaskID = end; end >= lastID {
		progress.TaskID = 0
	}
	return len(rows) > 0, tx.remove("tickrun_runs", runKeys, rows)
}

// pruneByAge looks at the next old runs in turn, passing over those that are
// always kept. It goes on while it finds work.
func (tx *Tx) pruneByAge(keep Retention, progress *pruneProgress) (more bool, err error) {
	var rows [][]any
	at, seen := progress.Oldest, 0
	var kept int64
	err = tx.rows(`SELECT r.started_at, r.task_id, r.number,
			(SELECT COUNT(*) FROM tickrun_states s WHERE s.id = r.task_id AND `+exists+`
				AND (r.number >= s.number - ? + CASE s.status WHEN 1 THEN 0 ELSE 1 END OR r.number = s.last_failure))
		FROM tickrun_runs r`+tx.byPrimaryKey()+`WHERE r.started_at >= ? AND r.started_at < ? AND (r.started_at > ? OR r.task_id > ? OR r.task_id = ? AND r.number > ?)
		ORDER BY r.started_at, r.task_id, r.number LIMIT ?`,
		[]any{keptLatest, at.Key, tx.Now.Add(-keep.For), at.Key, at.ID, at.ID, at.Number, pruneRows}, []any{&at.Key, &at.ID, &at.Number, &kept}, func() error {
			if seen++; kept == 0 {
				rows = append(rows, []any{at.ID, at.Number})
			}
			return nil
		})
	if err != nil {
		return false, err
	}
	if progress.Oldest = at; seen < pruneRows {
		progress.Oldest = cursor{}
	}
	return len(rows) > 0, tx.remove("tickrun_runs", runKeys, rows)
}

// tidy clears the small tables of what nobody will read again.
func (tx *Tx) tidy(keep Retention) error {
	ended, err := column[int64](tx, `SELECT l.id FROM tickrun_live l WHERE NOT EXISTS
		(SELECT 1 FROM tickrun_states s WHERE s.id = l.task_id AND s.number = l.number AND `+isRunning+`) LIMIT ?`, 10*pruneRows)
	if err != nil {
		return err
	}
	if err := tx.removeIDs("tickrun_live", ended); err != nil {
		return err
	}
	// Events for a channel that has been broken for as long as runs are kept.
	undeliverable, err := column[int64](tx, "SELECT o.id FROM (SELECT id, created_at FROM tickrun_outbox ORDER BY id LIMIT ?) o WHERE o.created_at < ?",
		pruneRows, tx.Now.Add(-max(keep.For, DefaultRetention.For)))
	if err != nil {
		return err
	}
	if err := tx.removeIDs("tickrun_outbox", undeliverable); err != nil {
		return err
	}
	return tx.forgetNodes()
}
