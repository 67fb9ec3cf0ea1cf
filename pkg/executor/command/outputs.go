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
	path, err := createRunFile("outputs", "", start.User)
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
