package auth

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// LocalTokenPath returns where a node without tokens keeps the one it makes.
func LocalTokenPath() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("find the local token: %w; set %s instead", err, AdminVariable)
	}
	return filepath.Join(dir, "tickrun", "token"), nil
}

// ReadLocalToken returns the token at path. The error matches fs.ErrNotExist
// if no node has made one.
func ReadLocalToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the local token: %w", err)
	}
	return cleanToken(path, string(data))
}

// Local returns the admin token at path, making it first if there is none.
// Nodes that start together agree on one.
func Local(path string) (Static, error) {
	token, err := ReadLocalToken(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := createLocalToken(path); err != nil {
			return nil, fmt.Errorf("make a local token: %w; set %s instead", err, AdminVariable)
		}
		token, err = ReadLocalToken(path)
	}
	if err != nil {
		return nil, err
	}
	return Static{newStaticToken("local", Admin, token)}, nil
}

// createLocalToken links a finished file into place: nobody can read half a
// token, and the first link wins.
func createLocalToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".token-") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, NewSecret())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
