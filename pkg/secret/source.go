package secret

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	envPrefix   = "TICKRUN_SECRET_"
	maxFileSize = 64 << 10
)

// Source is where a node finds secrets. A nil Source has none.
type Source struct {
	env map[string]string
	dir string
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

// Resolver returns a new Resolver, for one run or one message.
func (s *Source) Resolver() *Resolver { return &Resolver{source: s} }

// lookup takes an empty secret for a missing one: that is what a deployment
// leaves when its own variable was unset.
func (s *Source) lookup(name string) (string, error) {
	if s != nil && s.env[name] != "" {
		return s.env[name], nil
	}
	if s != nil && s.dir != "" {
		value, err := readFile(filepath.Join(s.dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("read secret %s: %w", name, err)
		}
		if value != "" {
			return value, nil
		}
	}
	return "", fmt.Errorf("secret %[1]s is missing or empty on this node; set %[2]s%[1]s, or put a file %[1]s in --secrets-dir",
		name, envPrefix)
}

// readFile leaves out the byte order mark and last line ends that editors add.
func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("its file is larger than %d KiB", maxFileSize>>10)
	}
	return strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n"), nil
}
