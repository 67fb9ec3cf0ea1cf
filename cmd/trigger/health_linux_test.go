package main_test

import (
	"testing"

	"golang.org/x/sys/unix"
)

// A limit on the size of the node's files stands in for a full disk.
func TestFullDiskIsATrouble(t *testing.T) {
	c := onSQLite(t)
	n := startHealthy(c)
	var usual unix.Rlimit
	check(t, unix.Prlimit(n.PID(), unix.RLIMIT_FSIZE, nil, &usual))
	check(t, unix.Prlimit(n.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))
	checkDatabaseTrouble(n, "full")
	check(t, unix.Prlimit(n.PID(), unix.RLIMIT_FSIZE, &usual, nil))
	checkRecovery(n)
}
