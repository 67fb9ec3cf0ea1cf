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

func fitAll(_ task.Channel, events []task.Event) int { return len(events) }

// take returns the first channel's next message, if it may have one now.
func (f *fixture) take() *Message {
	f.t.Helper()
	message, err := f.TakeMessage(f.t.Context(), view(f, (*Tx).Channels)[0], 100, fitAll)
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

		f.check(f.Settle(t.Context(), second, Attempt{Failure: errors.New("bad \xff gateway")}))
		want(t, "in backoff", f.take(), "<nil>")
		channels := view(f, (*Tx).Channels)
		want(t, "pending", []int64{channels[0].Pending, channels[0].Failures, channels[1].Pending}, "[3 1 0]")
		f.advance(firstBackoff)
		third := f.take()
		want(t, "id after a failure", third.ID, first.ID)

		f.check(f.Settle(t.Context(), third, Attempt{Sent: true, Wait: time.Second}))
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
			outbox, err := f.PeekOutbox(t.Context())
			f.check(err)
			want(t, "to report", outbox.Overdue, expected)
			_, err = f.TellOverdue(t.Context())
			f.check(err)
			f.advance(task.OverdueAfter)
		}
		want(t, "events", len(f.take().Events), "1")
	})
}

// queueFailures gives the channel "a" this many events.
func (f *fixture) queueFailures(count int) {
	f.channel("a")
	f.due(many(count, nil)...)
	f.record(task.Failed, f.claim()...)
}

const oneYear = 365 * 24 * time.Hour

var errNotSent = errors.New("refused")

func TestUnreadableEventBlocksNothing(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.sql("INSERT INTO tickrun_outbox (channel, created_at, event) VALUES ('a', 1, '{broken')")
		f.queueFailures(1)
		events := f.take().Events
		want(t, "events", []any{events[0].Kind, events[0].Count, events[1].Kind}, "[dropped 1 failure]")
	})
}

func TestChannelWaitsAsItsReceiverAsks(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.queueFailures(1)
		m := f.take()
		for asked, wait := range map[time.Duration]time.Duration{20 * time.Minute: 20 * time.Minute, oneYear: time.Hour} {
			f.check(f.Settle(t.Context(), m, Attempt{Failure: errNotSent, Wait: asked}))
			f.advance(wait - time.Second)
			want(t, "sent early", f.take() != nil, "false")
			f.advance(time.Second)
			m = f.take()
			want(t, "sent on time", m != nil, "true")
		}

		f.check(f.Settle(t.Context(), m, Attempt{Failure: errNotSent, Gone: true}))
		f.advance(oneYear)
		want(t, "sent to a receiver that is gone", f.take() != nil, "false")
		f.check(f.ResumeChannel(t.Context(), "a"))
		want(t, "id after resuming", f.take().ID, m.ID)
	})
}

func TestEditDoesNotWaitForAFailureOfTheOldSettings(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.queueFailures(1)
		m := f.take()
		f.update(func(tx *Tx) error {
			return tx.PutChannel(task.Channel{Name: "a", Type: task.ChannelSlack, URL: "http://127.0.0.1/new"})
		})
		f.check(f.Settle(t.Context(), m, Attempt{Failure: errNotSent, Gone: true}))

		again, err := f.TakeMessage(t.Context(), m.Channel, 100, fitAll)
		f.check(err)
		want(t, "sent", again != nil, "true")
		want(t, "URL", again.Channel.URL, "http://127.0.0.1/new")
	})
}

func TestPacingRecoversFromAClockThatWasAhead(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.queueFailures(1)
		f.advance(oneYear)
		f.check(f.Settle(t.Context(), f.take(), Attempt{Failure: errNotSent}))
		f.advance(-oneYear)

		outbox, err := f.PeekOutbox(t.Context())
		f.check(err)
		want(t, "due", outbox.Waiting[0].NextAt <= f.now(), "true")
		want(t, "sent", f.take() != nil, "true")
	})
}
