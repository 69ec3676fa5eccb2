//go:build unix

package durable

import (
	"os"
	"syscall"
)

// giveOwnerOf keeps a file that root rewrites readable by the service that owns it.
func giveOwnerOf(old os.FileInfo, path string) error {
	if owner, ok := old.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return os.Chown(path, int(owner.Uid), int(owner.Gid))
	}
	return nil
}
