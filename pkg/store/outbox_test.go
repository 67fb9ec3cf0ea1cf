package store

import (
	"errors"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

func (f *fixture) channel(name string) {
	f.update(func(tx *Tx) error {
		return tx.PutChannel(task.Channel{Name: name, Type: task.ChannelSlack, URL: "http://127.0.0.1/"})
	})
}

// take returns the first channel's next message, if it may have one now.
func (f *fixture) take() *Message {
	f.t.Helper()
	message, err := f.TakeMessage(f.t.Context(), view(f, (*Tx).Channels)[0], 100)
	f.check(err)
	return message
}

func TestMessageIsResentAsItWasUntilItSucceeds(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.channel("a")
		f.channel("b")
		f.due(many(3, func(_ int, s *task.Spec) { s.Notify = []string{"a"} })...)
		claims := f.claim()
		f.record(task.Failed, claims[:2]...)

		first := f.take()
		want(t, "events", len(first.Events), "2")
		want(t, "taken twice", f.take(), "<nil>")
		f.record(task.Failed, claims[2])
		f.advance(sendingTime) // its node died
		second := f.take()
		want(t, "id after a crash", second.ID, first.ID)

		f.check(f.Settle(t.Context(), second, errors.New("bad \xff gateway"), time.Second))
		want(t, "in backoff", f.take(), "<nil>")
		channels := view(f, (*Tx).Channels)
		want(t, "pending", []int64{channels[0].Pending, channels[0].Failures, channels[1].Pending}, "[3 1 0]")
		f.advance(firstBackoff)
		third := f.take()
		want(t, "id after a failure", third.ID, first.ID)

		f.check(f.Settle(t.Context(), third, nil, time.Second))
		want(t, "before the interval", f.take(), "<nil>")
		f.advance(time.Second)
		want(t, "the rest", f.take().Events[0].Task, claims[2].Spec.Name)
	})
}

func TestOverdueTaskIsReportedOnce(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.channel("a")
		f.due(minutely("stuck"))
		for _, expected := range []string{"false", "true", "false"} {
			mail, err := f.CheckMail(t.Context())
			f.check(err)
			want(t, "to report", mail.Overdue, expected)
			_, err = f.TellOverdue(t.Context())
			f.check(err)
			f.advance(task.OverdueAfter)
		}
		want(t, "events", len(f.take().Events), "1")
	})
}
