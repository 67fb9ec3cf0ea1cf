//go:build unix

package secret

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/tickrun/tickrun/pkg/testkit"
)

func namedPipe(t *testing.T) (source *Source, path string) {
	path = filepath.Join(t.TempDir(), "KEY")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return NewSource(nil, filepath.Dir(path)), path
}

// awaitReader returns the pipe's write end, once it has a reader.
func awaitReader(t *testing.T, path string) (pipe *os.File) {
	testkit.Eventually(t, "the pipe has a reader", func() bool {
		var err error
		pipe, err = os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err == nil
	})
	return pipe
}

func TestHungFileTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := NewSource(nil, t.TempDir())
		hang := func() (string, error) {
			<-t.Context().Done()
			return "", t.Context().Err()
		}
		go func() { _, _ = source.reads.Do(t.Context(), "/KEY", hang) }()
		synctest.Wait()
		_, err := source.Resolver().Expand("${secret:KEY}")
		if !errors.Is(err, errNoAnswer) || !strings.Contains(err.Error(), "secret KEY") {
			t.Errorf("got %v, want a timeout that names the secret", err)
		}
	})
}

func TestSilentPipeTimesOutAndCanBeReplaced(t *testing.T) {
	source, path := namedPipe(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*pipeRetry)
	defer cancel()
	if _, err := source.ResolverContext(ctx).Expand("${secret:KEY}"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's end", err)
	}

	var waiter sync.WaitGroup
	defer waiter.Wait()
	waiter.Go(func() {
		if got, err := source.Resolver().Expand("${secret:KEY}"); got != "fixed" {
			t.Errorf("got %q, %v", got, err)
		}
	})
	err := errors.Join(
		awaitReader(t, path).Close(), // a writer with nothing to say
		os.WriteFile(path+".new", []byte("fixed"), 0o600),
		os.Rename(path+".new", path),
	)
	if err != nil {
		t.Error(err)
	}
}

// The writer writes once, and races the reader to the pipe.
func TestNamedPipeLosesNoWrite(t *testing.T) {
	source, path := namedPipe(t)
	for range 2000 {
		written := make(chan error, 1)
		go func() { written <- os.WriteFile(path, []byte("fed\n"), 0o600) }()
		if got, err := source.Resolver().Expand("${secret:KEY}"); got != "fed" {
			t.Fatalf("got %q, %v", got, err)
		}
		if err := <-written; err != nil {
			t.Fatal(err)
		}
	}
}
