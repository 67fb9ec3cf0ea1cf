package executor

import (
	"context"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/tickrun/tickrun/pkg/task"
)

const maxErrorBytes = 500

// Stop says why a run is ended early. As the cause of a context's
// cancellation, it sets the result's Outcome and Error.
type Stop struct {
	Outcome task.Outcome
	Reason  string
}

func (s Stop) Error() string { return s.Reason }

// Result is the result of a run that ended for this reason.
func (s Stop) Result() task.Result { return task.Result{Outcome: s.Outcome, Error: s.Reason} }

// The reasons that come from the node itself.
var (
	Lapsed   = Stop{task.Interrupted, "the node could not renew its lease"}
	ShutDown = Stop{task.Interrupted, "the node shut down"}
)

// TimedOut is the reason of a run that took too long.
func TimedOut(after time.Duration) Stop {
	if after > time.Second {
		after = after.Round(time.Second)
	}
	return Stop{task.TimedOut, "timed out after " + task.Duration(after).String()}
}

// Stopped is the result of a run that ctx ended.
func Stopped(ctx context.Context) task.Result {
	cause := context.Cause(ctx)
	if stop, ok := errors.AsType[Stop](cause); ok {
		return stop.Result()
	}
	if stop, ok := errors.AsType[*Stop](cause); ok {
		return stop.Result()
	}
	return Stop{task.Interrupted, cause.Error()}.Result()
}

// stoppedBeforeStart adds what the run was waiting for, which err tells.
func stoppedBeforeStart(ctx context.Context, err error) task.Result {
	result := Stopped(ctx)
	if errors.Is(err, context.Cause(ctx)) {
		result.Error = err.Error()
	} else if isShortage(err) {
		result.Error += ", while it waited to start: " + err.Error()
	}
	return result
}

// Failed is the result of a run that err ended.
func Failed(err error) task.Result { return task.Result{Outcome: task.Failed, Error: err.Error()} }

// OneShortLine makes an error fit for any database, table or chat message.
func OneShortLine(text string) string {
	text = strings.Map(func(r rune) rune { // also fixes invalid UTF-8
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	if len(text) > maxErrorBytes {
		return strings.ToValidUTF8(text[:maxErrorBytes], "") + "..."
	}
	return text
}
