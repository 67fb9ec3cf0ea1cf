package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tickrun/tickrun/pkg/executor"
)

const outputVariable = "TICKRUN_OUTPUT"

// offerOutputs makes the file for a command's outputs, if its task declares
// some. Collect reads and removes it.
func offerOutputs(job *executor.Job, start *launch) (collect func(), err error) {
	if job.Outputs == nil {
		return func() {}, nil
	}
	path, err := createOutputFile(start.User)
	if err != nil {
		return nil, fmt.Errorf("create $%s, which needs a writable TMPDIR on the node: %w", outputVariable, err)
	}
	start.Env[outputVariable] = path
	return func() {
		defer os.RemoveAll(filepath.Dir(path))
		text, err := readOutputFile(path)
		if err != nil {
			job.Outputs.Unreadable(fmt.Errorf("read $%s: %w", outputVariable, err))
			return
		}
		// Masked as a whole, or the first line of a longer secret would pass.
		for line := range strings.Lines(job.Secrets.Mask(strings.TrimPrefix(text, "\uFEFF"))) {
			line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
			if name, value, found := strings.Cut(line, "="); found {
				job.Outputs.Set(name, value)
			}
		}
	}, nil
}

// createOutputFile keeps the folder the node's own, so that another user can
// write to the file but cannot put something else in its place.
func createOutputFile(owner *syscall.Credential) (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "tickrun-")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "outputs")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	if owner != nil {
		// A node that may not do this may not switch users either, which the start reports.
		_ = os.Chown(path, int(owner.Uid), int(owner.Gid))
		_ = os.Chmod(dir, 0o711) //nolint:gosec // others may pass through, but not list or write
	}
	return path, nil
}

func readOutputFile(path string) (string, error) {
	errNotPlain := errors.New("the command put something else in the file's place; append to it with >>")
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ELOOP) {
		return "", errNotPlain
	}
	if err != nil {
		return "", errors.Unwrap(err) // the path is of no use once it is gone
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", errNotPlain
	}
	data, err := io.ReadAll(io.LimitReader(file, executor.MaxOutputsSource+1))
	if len(data) > executor.MaxOutputsSource {
		return "", fmt.Errorf("it is larger than %d MiB; write only NAME=value lines there", executor.MaxOutputsSource>>20)
	}
	return string(data), err
}
