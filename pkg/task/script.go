package task

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Interpreter returns the program that a command's #! line names, and its
// argument if it has one. As on Linux, the rest of the line is one argument.
// It returns nothing for a command that a shell runs.
func (s *Spec) Interpreter() []string {
	if s.Shell != "" {
		return nil
	}
	return interpreterOf(s.Command)
}

func interpreterOf(command string) []string {
	rest, isScript := strings.CutPrefix(command, "#!")
	line, _, _ := strings.Cut(rest, "\n")
	line = strings.TrimSpace(line)
	if !isScript || line == "" {
		return nil
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return []string{line[:end], strings.TrimSpace(line[end:])}
	}
	return []string{line}
}

// Misreadings finds what in a command would not do as its author expects. What
// the stored definition, which may be nil, already has is let through.
func (s *Spec) Misreadings(stored *Spec) []Problem {
	if s == stored || s.Command == "" {
		return nil
	}
	if stored == nil {
		stored = new(Spec)
	}
	var v validator
	if s.Command != stored.Command || s.Shell != stored.Shell {
		v.script(s)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if s.Env[name] != stored.Env[name] {
			v.searchPath(name, s.Env[name])
		}
	}
	return v.problems
}

func (v *validator) script(s *Spec) {
	interpreter := interpreterOf(s.Command)
	switch {
	case interpreter == nil:
	case !strings.Contains(strings.TrimSpace(s.Command), "\n"):
		v.add("command", "has nothing after its #! line; put the script on the lines below, in YAML with command: |")
	case s.Shell != "":
		v.add("shell", "cannot be used with a command that starts with #!; remove one of the two")
	}
}

// shellVariable leaves out references such as ${secret:NAME}.
var shellVariable = regexp.MustCompile(`\$(\w+)|\$\{(\w+)(?:\}|:[-+])`)

// searchPath refuses any variable in PATH, and in the likes of PYTHONPATH their own.
func (v *validator) searchPath(name, value string) {
	if !strings.HasSuffix(name, "PATH") {
		return
	}
	for _, match := range shellVariable.FindAllStringSubmatch(value, -1) {
		if used := match[1] + match[2]; used == name || name == "PATH" {
			v.add("env."+name, "holds $%s, but nothing in env expands; write every folder out, "+
				"or start the command with export %s=...", used, name)
			return
		}
	}
}
