package burst

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// loopWidth is how many commands the bare loop has going at once.
const loopWidth = 16

// marks is a folder that is to commands what the sink is to requests. Each
// runs link(1), which costs about what true(1) does, leaves proof that it ran,
// and fails if it runs again.
type marks struct{ link, origin string }

func (b *bench) newMarks() (m marks, err error) {
	if m.link, err = exec.LookPath("link"); err != nil {
		return m, err
	}
	dir, err := os.MkdirTemp(b.Dir, "marks-")
	if err != nil {
		return m, err
	}
	m.origin = filepath.Join(dir, "mark")
	return m, os.WriteFile(m.origin, nil, 0o600)
}

func (m marks) of(task int) string { return m.origin + strconv.Itoa(task) }

func (m marks) command(task int) string { return m.link + " " + m.origin + " " + m.of(task) }

// expect returns a channel that closes when so many commands have run.
func (m marks) expect(ctx context.Context, count int) <-chan struct{} {
	complete := make(chan struct{})
	go func() {
		for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
			var stat syscall.Stat_t
			if syscall.Stat(m.origin, &stat) == nil && int(stat.Nlink) > count {
				close(complete)
				return
			}
		}
	}()
	return complete
}

func (m marks) check(w work) error {
	for task := range w.tasks {
		if _, err := os.Stat(m.of(task)); err != nil {
			return fmt.Errorf("task %d did not run: %w", task, err)
		}
	}
	return nil
}

// loopBurst only starts the commands and waits for them. It keeps no output and
// records nothing.
func (b *bench) loopBurst(ctx context.Context, w work) (s sample, err error) {
	m, err := b.newMarks()
	if err != nil {
		return s, err
	}
	var loop errgroup.Group
	loop.SetLimit(loopWidth)
	env, start := b.Env(), time.Now()
	for task := 0; task < w.tasks && ctx.Err() == nil; task++ {
		cmd := exec.Command("/bin/sh", "-c", m.command(task))
		cmd.Env = env
		loop.Go(cmd.Run)
	}
	if err := loop.Wait(); err != nil {
		return s, err
	}
	return sample{value: float64(w.tasks) / time.Since(start).Seconds()}, m.check(w)
}
