// Package header is the fixed start of every stored record, plain or encrypted. It
// lets a reader tell a record that it has no means to open from a damaged one.
package header

import (
	"encoding/binary"
	"hash/crc32"
)

// A header is the record's checksum (4 bytes), a word whose meaning depends on the
// tag (4), and the tag (1).
const (
	wordAt = 4
	tagAt  = 8
	// Size is the length of a header.
	Size = 9
)

// Tag says what follows a header.
type Tag byte

// The tags. A later format takes new ones.
const (
	Checkpoint Tag = 1
	Note       Tag = 2
	Encrypted  Tag = 3
)

// Header is a decoded header.
type Header struct {
	Sum, Word uint32
	Tag       Tag
}

// Append starts a record, which Seal finishes.
func Append(record []byte, tag Tag, word uint32) []byte {
	return append(binary.BigEndian.AppendUint32(append(record, 0, 0, 0, 0), word), byte(tag))
}

// Log seals the records of one log. A checksum covers the record's thread, namespace
// and number too, so that a moved record is noticed.
type Log uint32

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// For returns the Log of a thread's namespace.
func For(thread, namespace string) Log {
	return Log(crc32.Checksum([]byte(thread+"\x00"+namespace), castagnoli))
}

// Seal stores the checksum of a complete record in its header, and returns it.
func (l Log) Seal(seq int64, record []byte) uint32 {
	sum := l.checksum(seq, record)
	binary.BigEndian.PutUint32(record, sum)
	return sum
}

// Open returns a record's header, and whether the record passes its checksum.
func (l Log) Open(seq int64, record []byte) (_ Header, intact bool) {
	if len(record) <= Size {
		return Header{}, false
	}
	h := Header{Sum: binary.BigEndian.Uint32(record), Word: binary.BigEndian.Uint32(record[wordAt:]), Tag: Tag(record[tagAt])}
	return h, h.Sum == l.checksum(seq, record)
}

func (l Log) checksum(seq int64, record []byte) uint32 {
	return crc32.Update(uint32(l)^uint32(seq), castagnoli, record[wordAt:])
}
