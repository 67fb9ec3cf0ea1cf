package secret

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/secret/blocking"
)

const (
	envPrefix   = "TICKRUN_SECRET_"
	maxFileSize = 64 << 10

	fileTimeout = 10 * time.Second // for a caller that sets no limit
	pipeRetry   = 50 * time.Millisecond
)

var (
	errNoAnswer = fmt.Errorf("its file gave no answer within %s", fileTimeout)
	errNoWriter = errors.New("nothing writes to the named pipe")
)

// Source is where a node finds secrets. A nil Source has none.
type Source struct {
	env   map[string]string
	dir   string
	reads blocking.Group[string]
}

// NewSource finds NAME in environ as TICKRUN_SECRET_NAME, or else in the file
// dir/NAME. Files are read at each use, so rotating one needs no restart.
func NewSource(environ []string, dir string) *Source {
	s := &Source{env: map[string]string{}, dir: dir}
	for _, entry := range environ {
		if setting, ok := strings.CutPrefix(entry, envPrefix); ok {
			name, value, _ := strings.Cut(setting, "=")
			s.env[name] = value
		}
	}
	return s
}

// Resolver returns a new Resolver, for one run or one message. It waits ten
// seconds for a file.
func (s *Source) Resolver() *Resolver { return &Resolver{source: s} }

// ResolverContext is like Resolver, but waits for a file until ctx ends.
func (s *Source) ResolverContext(ctx context.Context) *Resolver {
	return &Resolver{source: s, ctx: ctx}
}

// lookup takes an empty secret for a missing one: that is what a deployment
// leaves when its own variable was unset.
func (s *Source) lookup(ctx context.Context, name string) (string, error) {
	if s != nil && s.env[name] != "" {
		return s.env[name], nil
	}
	if s != nil && s.dir != "" {
		if ctx == nil {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(context.Background(), fileTimeout, errNoAnswer)
			defer cancel()
		}
		value, err := s.awaitFile(ctx, filepath.Join(s.dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("read secret %s: %w", name, err)
		}
		if value != "" {
			return value, nil
		}
	}
	return "", fmt.Errorf("secret %[1]s is missing or empty on this node; "+
		"set %[2]s%[1]s, or put a file %[1]s in --secrets-dir", name, envPrefix)
}

// awaitFile outwaits a hung mount, or a named pipe, no longer than ctx.
func (s *Source) awaitFile(ctx context.Context, path string) (string, error) {
	for {
		value, err := s.reads.Do(ctx, path, func() (string, error) { return readFile(path) })
		if !errors.Is(err, errNoWriter) {
			return value, err
		}
		time.Sleep(pipeRetry)
	}
}

// readFile leaves out the byte order mark and last line ends that editors add.
func readFile(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // or a named pipe would keep the thread
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) == 0 && isPipe(file) {
		return "", errNoWriter
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("its file is larger than %d KiB", maxFileSize>>10)
	}
	return strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n"), nil
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().Type() == fs.ModeNamedPipe
}
