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
)

const (
	maxFileSize = 64 << 10
	pipeRetry   = 50 * time.Millisecond
)

var errNoWriter = errors.New("nothing writes to the named pipe")

// awaitFile outwaits a hung mount, or a named pipe, no longer than ctx. It leaves
// out the byte order mark and last line ends that editors add.
func (s *Source) awaitFile(ctx context.Context, folder, name string) (string, error) {
	for {
		text, err := s.reads.Do(ctx, folder+"/"+name, func() (string, error) { return s.readFile(ctx, folder, name) })
		switch {
		case errors.Is(err, errNoWriter):
			continue // the read may have been that of a caller with less time
		case len(text) > maxFileSize:
			return "", fmt.Errorf("its file is larger than %d KiB", maxFileSize>>10)
		}
		return strings.TrimRight(strings.TrimPrefix(text, "\uFEFF"), "\r\n"), err
	}
}

// readFile opens a silent pipe again and again, in case it was replaced. It opens
// before it closes, as a pipe with no reader drops what was just written to it.
func (s *Source) readFile(ctx context.Context, folder, name string) (string, error) {
	var file *os.File
	defer func() { file.Close() }()
	for ctx.Err() == nil {
		next, err := s.open(folder, name)
		if err != nil {
			return "", err
		}
		file.Close()
		file = next
		data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
		if err != nil {
			return "", err
		}
		if len(data) > 0 || !isPipe(file) {
			return string(data), nil
		}
		if err := awaitWrite(file); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return "", err
		}
	}
	return "", errNoWriter
}

// open follows no link out of a project's folder. A team may be allowed to write
// there, and the node can read more than the team.
func (s *Source) open(folder, name string) (*os.File, error) {
	const flags = os.O_RDONLY | syscall.O_NONBLOCK // or a named pipe would keep the thread
	if folder == "" {
		return os.OpenFile(filepath.Join(s.dir, name), flags, 0)
	}
	root, err := os.OpenRoot(filepath.Join(s.dir, folder) + "/") // the slash refuses all but a folder
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(name, flags, 0)
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().Type() == fs.ModeNamedPipe
}

// awaitWrite waits at most pipeRetry. During a sleep, a writer that feeds the pipe
// in a loop would join many copies of its value.
func awaitWrite(pipe *os.File) error {
	conn, err := pipe.SyscallConn()
	if err != nil {
		return err
	}
	if pipe.SetReadDeadline(time.Now().Add(pipeRetry)) != nil {
		time.Sleep(pipeRetry) // Go polls no named pipe on macOS
		return nil
	}
	calls := 0
	return conn.Read(func(uintptr) bool {
		calls++
		return calls > 1 // the first call comes before the wait
	})
}
