package faults

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// takeSeat locks one of so many files until the process is gone, or returns the
// starts that hold them all. The kernel thus knows that a run is alive even if
// it will never write an end mark.
func takeSeat(dir, name string, seats int, start uint32) (holders []uint32) {
	// Nobody sits down while one looks, so seats seen taken were all taken at once.
	door, _ := lock(dir, name+".door", syscall.LOCK_EX)
	defer unlock(door)
	for seat := range seats {
		file := fmt.Sprint(name, ".", seat)
		if _, locked := lock(dir, file, syscall.LOCK_EX|syscall.LOCK_NB); locked {
			if err := os.WriteFile(filepath.Join(dir, file), fmt.Append(nil, start), 0o600); err != nil {
				log.Fatal(err)
			}
			return nil
		}
		holders = append(holders, holderOf(dir, file))
	}
	return holders
}

// alive reports whether the process that wrote a start mark is still there.
func alive(dir string, start mark) bool {
	name := start.seat()
	door, _ := lock(dir, name+".door", syscall.LOCK_EX)
	defer unlock(door)
	seat, free := lock(dir, name+".0", syscall.LOCK_EX|syscall.LOCK_NB)
	defer unlock(seat)
	return !free && holderOf(dir, name+".0") == start.Start
}

// holderOf is zero for a process that was killed as it sat down.
func holderOf(dir, seat string) uint32 {
	start, _ := strconv.ParseUint(string(must(os.ReadFile(filepath.Join(dir, seat)))), 10, 32)
	return uint32(start)
}

// lock returns a bare descriptor, which no finalizer closes.
func lock(dir, name string, how int) (fd int, locked bool) {
	fd = must(syscall.Open(filepath.Join(dir, name), syscall.O_CREAT|syscall.O_RDWR|syscall.O_CLOEXEC, 0o600))
	err := syscall.Flock(fd, how)
	if err != nil && err != syscall.EWOULDBLOCK {
		log.Fatal(err)
	}
	return fd, err == nil
}

// unlock does more than close, since a child being forked has the file open too.
func unlock(fd int) {
	_ = syscall.Flock(fd, syscall.LOCK_UN)
	syscall.Close(fd)
}
