// Package delta describes one byte string by its differences from another.
//
// A patch is the size of its result, then instructions. Each instruction starts
// with its length times two, plus one if it is a copy. An insert goes on with
// its bytes; a copy with where in the base it starts, counted from the end of
// the previous copy. All numbers are varints.
package delta

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	// maxSize is the largest result of a patch.
	maxSize = 512 << 20
	// maxReuse is how many times over a patch may copy its base, so that a
	// small patch cannot demand a large allocation.
	maxReuse = 4
)

var errMalformed = errors.New("delta: patch is malformed or belongs to another base")

// Make returns a patch that turns base into target, in time linear in their
// sizes. It may be a few bytes longer than target. Apply refuses it if target
// is over 512 MiB.
func Make(base, target []byte) []byte {
	patch := binary.AppendUvarint(make([]byte, 0, 64), uint64(len(target)))
	allowance := maxReuse * int64(len(base))
	written, cursor := 0, 0 // in target and in base
	for _, m := range findMatches(base, target) {
		if allowance -= int64(m.size); allowance < 0 {
			break
		}
		patch = appendInsert(patch, target[written:m.to])
		patch = binary.AppendUvarint(patch, uint64(m.size)<<1|1)
		patch = binary.AppendVarint(patch, int64(m.from-cursor))
		written, cursor = m.to+m.size, m.from+m.size
	}
	return appendInsert(patch, target[written:])
}

func appendInsert(patch, text []byte) []byte {
	if len(text) == 0 {
		return patch
	}
	return append(binary.AppendUvarint(patch, uint64(len(text))<<1), text...)
}

// Apply returns the target that patch was made for, sharing no memory with its
// arguments. A patch has no checksum: another base may give another result.
func Apply(base, patch []byte) ([]byte, error) {
	size, n := binary.Uvarint(patch)
	if n <= 0 {
		return nil, errMalformed
	}
	if limit := min(maxSize, maxReuse*uint64(len(base))+uint64(len(patch))); size > limit {
		return nil, fmt.Errorf("delta: patch asks for %d bytes, over its limit of %d", size, limit)
	}
	instructions := patch[n:]

	var total uint64
	if !walk(base, instructions, func(piece []byte) { total += uint64(len(piece)) }) || total != size {
		return nil, errMalformed
	}
	target := make([]byte, 0, size)
	walk(base, instructions, func(piece []byte) { target = append(target, piece...) })
	return target, nil
}

// walk visits the bytes that each instruction stands for. It reports whether
// they were all sound.
func walk(base, instructions []byte, visit func([]byte)) bool {
	var cursor int64
	for len(instructions) > 0 {
		head, n := binary.Uvarint(instructions)
		if n <= 0 {
			return false
		}
		instructions = instructions[n:]
		size := int64(head >> 1)

		if head&1 == 0 {
			if size > int64(len(instructions)) {
				return false
			}
			visit(instructions[:size])
			instructions = instructions[size:]
			continue
		}

		jump, n := binary.Varint(instructions)
		from := cursor + jump // negative if it overflows
		if n <= 0 || from < 0 || size > int64(len(base))-from {
			return false
		}
		instructions = instructions[n:]
		cursor = from + size
		visit(base[from:cursor])
	}
	return true
}
