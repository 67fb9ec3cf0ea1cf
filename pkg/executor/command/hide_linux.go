package command

import "golang.org/x/sys/unix"

// HideEnvironment keeps commands, which may run as the node's own user, from
// reading its tokens and secrets under /proc.
func HideEnvironment() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
