package engine

import (
	"context"
	"sync"
	"time"

	"github.com/tickrun/tickrun/pkg/notify"
	"github.com/tickrun/tickrun/pkg/store"
)

// deliver sends each channel one message, if it has events waiting. A patient
// caller has just caused some, and waits out a healthy channel's pacing rather
// than leave them to the next tick.
func (e *Engine) deliver(ctx context.Context, patient, reportOverdue bool) {
	mail, err := e.store.CheckMail(ctx)
	for reportOverdue && err == nil && mail.Overdue {
		if reportOverdue, err = e.store.TellOverdue(ctx); err == nil {
			mail, err = e.store.CheckMail(ctx)
		}
	}
	if err != nil {
		e.log.Warn("cannot look for notifications", "error", err)
		return
	}
	var channels sync.WaitGroup
	for _, channel := range mail.Waiting {
		wait := mail.Clock.Until(channel.NextAt)
		if wait > 0 && (!patient || channel.Failures > 0 || wait > notify.MinInterval) {
			continue
		}
		channels.Go(func() {
			select {
			case <-time.After(wait):
			case <-ctx.Done():
				return
			}
			if err := e.send(ctx, channel); err != nil {
				e.log.Warn("cannot notify", "channel", channel.Name, "error", err)
			}
		})
	}
	channels.Wait()
}

func (e *Engine) send(ctx context.Context, channel store.Channel) error {
	message, err := e.store.TakeMessage(ctx, channel, notify.MaxEvents)
	if err != nil || message == nil {
		return err
	}
	failure := e.sender.Send(ctx, channel.Channel, message.ID, message.Events)
	if err := e.store.Settle(context.WithoutCancel(ctx), message, failure, notify.MinInterval); err != nil {
		return err
	}
	return failure
}
