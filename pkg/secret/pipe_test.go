//go:build unix

package secret

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func namedPipe(t *testing.T) (source *Source, path string) {
	path = filepath.Join(t.TempDir(), "KEY")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return NewSource(nil, filepath.Dir(path)), path
}

func TestSilentFileTimesOutAndCanBeReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, path := namedPipe(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := source.ResolverContext(ctx).Expand("${secret:KEY}")
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's end", err)
		}
		_, err = source.Resolver().Expand("${secret:KEY}")
		if !errors.Is(err, errNoAnswer) || !strings.Contains(err.Error(), "secret KEY") {
			t.Errorf("got %v, want a timeout that names the secret", err)
		}

		if err := errors.Join(os.Remove(path), os.WriteFile(path, []byte("fixed"), 0o600)); err != nil {
			t.Fatal(err)
		}
		if got, err := source.Resolver().Expand("${secret:KEY}"); got != "fixed" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestNamedPipeWithAWriterIsRead(t *testing.T) {
	source, path := namedPipe(t)
	go func() {
		for os.WriteFile(path, []byte("fed\n"), 0o600) != nil && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	if got, err := source.Resolver().Expand("${secret:KEY}"); got != "fed" {
		t.Errorf("got %q, %v", got, err)
	}
}
