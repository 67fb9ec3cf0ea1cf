package main

import (
	"os/exec"
	"strings"
	"syscall"
)

const defaultEditor = "notepad"

// shellCommand runs a command line from a setting, with paths as further arguments.
func shellCommand(line string, paths ...string) *exec.Cmd {
	for _, path := range paths {
		line += ` "` + path + `"`
	}
	cmd := exec.Command("cmd.exe")
	// cmd.exe does not undo the quoting that os/exec would add.
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return cmd
}

// quoted returns text as one word of a command that the user may paste into PowerShell.
func quoted(text string) string {
	if isPlainWord(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
