package executor

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// The pauses between tries grow from the first to the last.
const firstPause, lastPause = time.Millisecond, 250 * time.Millisecond

// isShortage reports whether err says that files or processes have run out.
func isShortage(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok { // it keeps only the text of its cause
		return strings.Contains(lookup.Err, syscall.EMFILE.Error())
	}
	return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// OutwaitShortage repeats attempt, which returns an error if it started nothing,
// for as long as a shortage is the reason.
func OutwaitShortage(ctx context.Context, attempt func() (task.Result, error)) task.Result {
	var shortage error
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		result, err := attempt()
		switch {
		case err == nil:
			return result
		case isShortage(err):
			shortage = err
		case ctx.Err() == nil:
			return Failed(err)
		}
		select {
		case <-ctx.Done():
			return stoppedBeforeStart(ctx, cmp.Or(shortage, err))
		case <-time.After(pause):
		}
	}
}
