package secret

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/secret/blocking"
)

const (
	envPrefix = "TICKRUN_SECRET_"
	// defaultFolder lets the default project's files lie like any other's.
	defaultFolder = "default"

	fileTimeout = 10 * time.Second // for a caller that sets no limit
)

var errNoAnswer = fmt.Errorf("its file gave no answer within %s", fileTimeout)

// Source is where a node finds secrets. A nil Source has none.
type Source struct {
	env     map[string]string
	dir     string
	project string
	reads   *blocking.Group[string]
}

// NewSource finds NAME in environ as TICKRUN_SECRET_NAME, or else in the file
// dir/NAME. Files are read at each use, so rotating one needs no restart.
func NewSource(environ []string, dir string) *Source {
	s := &Source{env: map[string]string{}, dir: dir, reads: new(blocking.Group[string])}
	for _, entry := range environ {
		if setting, ok := strings.CutPrefix(entry, envPrefix); ok {
			name, value, _ := strings.Cut(setting, "=")
			s.env[name] = value
		}
	}
	return s
}

// Of returns a project's secrets, which are the files in dir/project and nothing
// else. Those of the default project, which is "", are s itself.
func (s *Source) Of(project string) *Source {
	if s == nil || project == "" {
		return s
	}
	return &Source{dir: s.dir, project: project, reads: s.reads}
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
	if s == nil {
		s = new(Source)
	}
	if s.env[name] != "" {
		return s.env[name], nil
	}
	if ctx == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(context.Background(), fileTimeout, errNoAnswer)
		defer cancel()
	}
	for _, folder := range s.folders() {
		value, err := s.awaitFile(ctx, folder, name)
		if err != nil && !isAbsent(err) {
			return "", fmt.Errorf("read secret %s: %w", name, err)
		}
		if value != "" {
			return value, nil
		}
	}
	fix := fmt.Sprintf("set %[1]s%[2]s, or put a file %[2]s", envPrefix, name)
	if s.project != "" {
		fix = "put a file " + s.project + "/" + name
	}
	return "", fmt.Errorf("secret %s is missing or empty on this node; %s in --secrets-dir", name, fix)
}

// folders lists where in dir to look.
func (s *Source) folders() []string {
	switch {
	case s.dir == "", strings.ContainsAny(s.project, "/."): // no project has such a name
		return nil
	case s.project == "":
		return []string{"", defaultFolder}
	}
	return []string{s.project}
}

// isAbsent also holds where a secret and a project have the same name, so that
// neither learns of the other.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.ENOTDIR)
}
