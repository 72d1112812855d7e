package delta

import (
	"encoding/binary"
	"math/bits"
)

// window is how many bytes an index entry stands for.
const window = 16

// index finds windows of the base that start at a multiple of its stride. A
// slot keeps only its first window, from which a repeated run matches furthest.
type index struct {
	base  []byte
	slots []uint32 // offsets in base
	shift int
}

// newIndex needs a base of at least one window.
func newIndex(base []byte, stride int) index {
	base = base[:min(len(base), maxSize)]
	size := bits.Len(uint(len(base) / stride))
	x := index{base: base, slots: make([]uint32, 1<<size), shift: 64 - size}
	for offset := (len(base) - window) / stride * stride; offset >= 0; offset -= stride {
		x.slots[x.slot(base[offset:])] = uint32(offset)
	}
	return x
}

// find returns where the base has the window that text starts with.
func (x *index) find(text []byte) (int, bool) {
	offset := int(x.slots[x.slot(text)])
	return offset, [window]byte(x.base[offset:]) == [window]byte(text)
}

func (x *index) slot(text []byte) uint64 {
	const golden = 0x9e3779b97f4a7c15
	low, high := binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:])
	return (bits.RotateLeft64(low*golden, 32) ^ high) * golden >> x.shift
}
