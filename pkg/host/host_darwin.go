package host

import "syscall"

func readScope() string {
	boot, _ := syscall.Sysctl("kern.bootsessionuuid") // empty on failure
	return boot
}
