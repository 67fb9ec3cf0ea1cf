package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

const (
	// sendingTime is how long a message stays with the node that took it. If
	// that node dies, another sends it afterwards.
	sendingTime              = 30 * time.Second
	firstBackoff, maxBackoff = 5 * time.Second, 15 * time.Minute
)

// writeEvents puts each event in the outbox of each channel that should get it.
func (tx *Tx) writeEvents(tasks []*task.Task) error {
	if !slices.ContainsFunc(tasks, func(t *task.Task) bool { return len(t.Effects.Events) > 0 }) {
		return nil
	}
	channels, err := column[string](tx, "SELECT name FROM tickrun_channels")
	if err != nil {
		return err
	}
	var rows [][]any
	for _, t := range tasks {
		for _, channel := range channels {
			if len(t.Spec.Notify) == 0 || slices.Contains(t.Spec.Notify, channel) {
				for _, event := range t.Effects.Events {
					rows = append(rows, []any{channel, int64(tx.Now), encode(&event)})
				}
			}
		}
	}
	return tx.insert("tickrun_outbox", []string{"channel", "created_at", "event"}, rows)
}

// Mail says which channels have events waiting.
type Mail struct {
	Waiting []Channel
	// Overdue means that some overdue task has not been reported yet.
	Overdue bool
	Clock   Clock
}

func (tx *Tx) untoldOverdue(limit int) ([]int64, error) {
	return column[int64](tx, "SELECT s.id FROM tickrun_states s"+tx.using("tickrun_states_due")+"WHERE "+isOverdue+" AND s.overdue_told = 0 LIMIT ?",
		append(tx.overdueArgs(), limit)...)
}

// CheckMail looks for anything to send, and takes no lock.
func (s *Store) CheckMail(ctx context.Context) (mail Mail, err error) {
	err = s.transact(ctx, s.pools.read, peeking, func(tx *Tx) error {
		channels, err := tx.Channels()
		if mail = (Mail{Clock: tx.clock()}); err != nil || len(channels) == 0 {
			return err
		}
		mail.Waiting = slices.DeleteFunc(channels, func(c Channel) bool { return c.Pending == 0 })
		overdue, err := tx.untoldOverdue(1)
		mail.Overdue = len(overdue) > 0
		return err
	})
	return mail, err
}

// TellOverdue puts a batch of overdue tasks in the outbox, each once, and reports
// whether there may be more.
func (s *Store) TellOverdue(ctx context.Context) (more bool, err error) {
	err = s.Update(ctx, func(tx *Tx) error {
		ids, err := tx.untoldOverdue(batchRows)
		if err != nil {
			return err
		}
		cluster, err := tx.Cluster()
		if err != nil {
			return err
		}
		tasks, err := tx.lockTasks(ids, tx.traits.skipLocked)
		if err != nil {
			return err
		}
		for _, t := range tasks {
			t.TellOverdue(tx.Now, t.Why(cluster))
		}
		more = len(tasks) == batchRows
		return tx.save(tasks, anyStatus)
	})
	return more, err
}

// Message is the events that go to a channel together.
type Message struct {
	// ID is the same each time that the same events are sent.
	ID     string
	Events []task.Event

	channel  Channel
	eventIDs []int64
}

// TakeMessage reserves the channel and returns up to limit of its oldest
// events, or nil if another node was quicker. Settle must follow.
func (s *Store) TakeMessage(ctx context.Context, channel Channel, limit int) (message *Message, err error) {
	err = s.Update(ctx, func(tx *Tx) error {
		message = nil
		through, err := column[int64](tx, "SELECT through_id FROM tickrun_channels WHERE name = ? AND next_at <= ?"+tx.traits.skipLocked, channel.Name, tx.Now)
		if err != nil || len(through) == 0 {
			return err
		}
		// A message that was tried before is sent again as it was, under the same id.
		m, err := tx.readMessage(channel, through[0], limit)
		if err == nil && len(m.eventIDs) == 0 {
			m, err = tx.readMessage(channel, int64(task.Never), limit)
		}
		if err != nil || len(m.eventIDs) == 0 {
			return err
		}
		message = m
		return tx.exec("UPDATE tickrun_channels SET next_at = ?, through_id = ? WHERE name = ?", tx.Now.Add(sendingTime), slices.Max(m.eventIDs), channel.Name)
	})
	return message, err
}

func (tx *Tx) readMessage(channel Channel, through int64, limit int) (*Message, error) {
	m, digest := &Message{channel: channel}, sha256.New()
	var id int64
	var text []byte
	err := tx.rows("SELECT id, event FROM tickrun_outbox WHERE channel = ? AND id <= ? ORDER BY id LIMIT ?", []any{channel.Name, through, limit}, []any{&id, &text}, func() error {
		var event task.Event
		fmt.Fprintf(digest, "%d%s", id, text)
		err := decode(text, &event)
		m.Events, m.eventIDs = append(m.Events, event), append(m.eventIDs, id)
		return err
	})
	m.ID = fmt.Sprintf("msg_%x", digest.Sum(nil)[:16])
	return m, err
}

// Settle records how sending went. After a success the channel rests for the
// interval; after a failure the events stay, and the channel backs off.
func (s *Store) Settle(ctx context.Context, m *Message, failure error, interval time.Duration) error {
	return s.Update(ctx, func(tx *Tx) error {
		if failure != nil {
			backoff := min(firstBackoff<<min(m.channel.Failures, 10), maxBackoff)
			return tx.exec("UPDATE tickrun_channels SET next_at = ?, failures = failures + 1, error = ? WHERE name = ?",
				tx.Now.Add(backoff), task.Storable(failure.Error()), m.channel.Name)
		}
		err := tx.exec("UPDATE tickrun_channels SET next_at = ?, sent_at = ?, through_id = 0, failures = 0, error = '' WHERE name = ?", tx.Now.Add(interval), tx.Now, m.channel.Name)
		if err != nil {
			return err
		}
		return tx.removeIDs("tickrun_outbox", m.eventIDs)
	})
}

func (tx *Tx) removeIDs(table string, ids []int64) error {
	rows := make([][]any, len(ids))
	for i, id := range ids {
		rows[i] = []any{id}
	}
	return tx.remove(table, []string{"id"}, rows)
}
