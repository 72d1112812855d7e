//go:build unix

package backend

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives file the owner and group of old, if this process may. Without
// it an agent that runs as root, as in a container, takes over what it edits.
func keepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid))
	}
}
