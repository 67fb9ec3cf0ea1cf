//go:build !windows

package main

import (
	"os/exec"
	"strings"
)

const defaultEditor = "vi"

// shellCommand runs a command line from a setting, with paths as further arguments.
func shellCommand(line string, paths ...string) *exec.Cmd {
	if len(paths) > 0 {
		line += ` "$@"`
	}
	return exec.Command("/bin/sh", append([]string{"-c", line, "sh"}, paths...)...)
}

// quoted returns text as one word of a command that the user may paste.
func quoted(text string) string {
	if isPlainWord(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
