package executor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// A program and its arguments, with nothing that a shell would interpret.
	plainCommand = regexp.MustCompile(`^[ \t]*[\w./][\w./+-]*([ \t]+[\w./+:,@=%-]+)*[ \t\n]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

	// The keywords and builtins of dash, bash and BusyBox.
	shellWords = strings.Fields(`. alias bg bind break builtin caller case cd chdir command compgen complete
		compopt continue coproc declare dirs disown do done echo elif else enable esac eval exec exit export
		false fc fg fi for function getopts hash help history if in jobs kill let local logout mapfile popd
		printf pushd pwd read readarray readonly return select set shift shopt source suspend test then time
		times trap true type typeset ulimit umask unalias unset until wait while`)

	// Variables that a shell rewrites or obeys as it starts.
	shellVariables = strings.Fields(`BASHOPTS EXECIGNORE IFS LINENO OPTIND PPID PS1 PS2 PS4 RANDOM SECONDS SHELLOPTS`)
)

// shortcut finds the commands that can start without a shell, which is half
// the cost of a quick one. On any doubt it leaves the command to the shell.
type shortcut struct {
	usable bool // in the node's environment
	path   string
	cwd    string
}

func newShortcut(environ []string) shortcut {
	cwd, err := os.Getwd() // like a shell, it prefers a PWD that is right
	s := shortcut{usable: err == nil, cwd: cwd}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		s.usable = s.usable && passesThroughShell(name)
		if name == "PATH" {
			s.path = value
		}
	}
	return s
}

func passesThroughShell(variable string) bool {
	return variableName.MatchString(variable) && !slices.Contains(shellVariables, variable)
}

// program returns the file that the shell would run, or "" if the shell is
// needed. In the first case it sets PWD, as the shell would have.
func (s shortcut) program(l *launch) string {
	if !s.usable || l.Shell != defaultShell || !plainCommand.MatchString(l.Command) || l.Env["PWD"] != l.Dir {
		return ""
	}
	for name := range l.Env {
		if !passesThroughShell(name) {
			return ""
		}
	}
	program := strings.Fields(l.Command)[0]
	// setsid forks, and does not wait, when it finds itself leading a group.
	if slices.Contains(shellWords, program) || filepath.Base(program) == "setsid" {
		return ""
	}
	if !strings.Contains(program, "/") {
		path, own := l.Env["PATH"]
		if !own {
			path = s.path
		}
		program = firstInPath(program, path)
	}
	if program != "" && l.Dir == "" {
		l.Env["PWD"] = s.cwd
	}
	return program
}

// firstInPath need not ask whether the file can be run: if it cannot, starting
// it fails, and the shell takes over.
func firstInPath(name, path string) string {
	for dir := range strings.SplitSeq(path, ":") {
		if !filepath.IsAbs(dir) || strings.Contains(dir, "%") { // dash reads options after a %
			return ""
		}
		if _, err := os.Stat(dir + "/" + name); !errors.Is(err, fs.ErrNotExist) {
			return dir + "/" + name
		}
	}
	return ""
}
