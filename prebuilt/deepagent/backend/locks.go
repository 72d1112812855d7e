package backend

import (
	"hash/crc32"
	"path"
	"strings"
	"sync"
)

// locks makes the writers of one file take turns.
type locks [64]sync.Mutex

// lock goes by the base name in lower case, which is the same from any root and
// on file systems that ignore case.
func (l *locks) lock(name string) (unlock func()) {
	mu := &l[crc32.ChecksumIEEE([]byte(strings.ToLower(path.Base(name))))%uint32(len(l))]
	mu.Lock()
	return mu.Unlock
}
