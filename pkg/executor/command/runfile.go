package command

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// createRunFile makes a file in a new folder, which the caller removes. The folder
// stays the node's own, so that the file's owner cannot put something else in its place.
func createRunFile(name, text string, owner *syscall.Credential) (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "tickrun-")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	if owner != nil {
		// A node that may not do this may not switch users either, which the start reports.
		_ = os.Chown(path, int(owner.Uid), int(owner.Gid))
		_ = os.Chmod(dir, 0o711) //nolint:gosec // others may pass through, but not list or write
	}
	return path, nil
}

// writeScript puts a command that names its interpreter in a file. Not all
// interpreters read a pipe, and standard input is the task's.
func writeScript(start *launch, text string) (remove func(), err error) {
	if !start.IsScript {
		return func() {}, nil
	}
	path, err := createRunFile("script", text, start.User)
	if err != nil {
		return nil, fmt.Errorf("write the script, which needs a writable TMPDIR on the node: %w", err)
	}
	start.Args = append(start.Args, path)
	return func() { _ = os.RemoveAll(filepath.Dir(path)) }, nil
}
