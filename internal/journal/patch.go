package journal

import (
	"encoding/binary"
	"errors"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/delta"
)

const (
	// minPatched is the size below which a patch cannot save enough to matter.
	minPatched = 256
	// maxGrowth is how many bytes a value may gain for each byte of a patch. Without
	// a limit, a few short patches could multiply a value into gigabytes.
	maxGrowth = 1024
)

// patchFor returns a patch from old to data, or nil if data is nearly as short.
func patchFor(old, data []byte) []byte {
	if len(data) < minPatched || len(data) > checkpoint.MaxRecordSize || len(old) == 0 {
		return nil
	}
	patch := delta.Make(old, data)
	for len(data)-len(old) > maxGrowth*len(patch) {
		patch = append(patch, 0) // an empty insert
	}
	if len(patch) >= len(data)*3/4 {
		return nil
	}
	return patch
}

func applyPatch(old, patch []byte) ([]byte, error) {
	if size, _ := binary.Uvarint(patch); size > uint64(len(old))+maxGrowth*uint64(len(patch)) {
		return nil, errors.New("a patch adds more than its size allows")
	}
	return delta.Apply(old, patch)
}
