package host

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
)

func readScope() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	// Machines that were restored from one snapshot share a boot id.
	name, nameErr := os.Hostname()
	if errors.Join(bootErr, namespaceErr, nameErr) != nil {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(boot, namespace, name)))
}
