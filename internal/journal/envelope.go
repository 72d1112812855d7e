package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/codec"
)

// A record's bytes are: its checksum (4), its checkpoint's or parent's checksum
// (4), its tag (1), how many unused numbers precede it (a uvarint), and a body.
const (
	parentSumAt = 4
	tagAt       = 8
	gapAt       = 9
)

// The tags. A later format takes new ones.
const (
	tagCheckpoint = 1
	tagNote       = 2
)

// ErrNewerFormat reports an intact record that this version cannot read.
var ErrNewerFormat = errors.New("it was written by a newer Deepstep: upgrade to open it")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// entry is a decoded record: a checkpoint or a note.
type entry struct {
	seq, previous  int64
	sum, parentSum uint32
	size           int
	checkpoint     *Checkpoint
	note           *Note
}

// checksum covers a record's place too, so that a moved record is noticed.
func checksum(namespace string, seq int64, data []byte) uint32 {
	sum := crc32.Update(uint32(seq), castagnoli, []byte(namespace))
	return crc32.Update(sum, castagnoli, data[parentSumAt:])
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// maxScratch keeps one huge record from pinning its buffer.
const maxScratch = 1 << 20

// seal encodes e, and fills in its sum and size.
func seal(namespace string, e *entry) (checkpoint.Record, error) {
	tag, body := byte(tagCheckpoint), any(e.checkpoint)
	if e.note != nil {
		tag, body = tagNote, e.note
	}
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	data := binary.BigEndian.AppendUint32(append((*buffer)[:0], 0, 0, 0, 0), e.parentSum)
	data = binary.AppendUvarint(append(data, tag), uint64(e.seq-e.previous-1))
	data, err := codec.Append(data, body)
	if err != nil {
		return checkpoint.Record{}, err
	}
	if cap(data) <= maxScratch {
		*buffer, data = data, append([]byte(nil), data...)
	}
	e.sum, e.size = checksum(namespace, e.seq, data), len(data)
	binary.BigEndian.PutUint32(data, e.sum)
	return checkpoint.Record{Seq: e.seq, Data: data}, nil
}

// unseal checks and decodes a record.
func unseal(namespace string, record checkpoint.Record) (entry, error) {
	data := record.Data
	if len(data) <= gapAt || binary.BigEndian.Uint32(data) != checksum(namespace, record.Seq, data) {
		return entry{}, fmt.Errorf("record %d fails its checksum", record.Seq)
	}
	gap, width := binary.Uvarint(data[gapAt:])
	if width <= 0 || record.Seq < 1 || gap >= uint64(record.Seq) {
		return entry{}, fmt.Errorf("record %d has a bad header", record.Seq)
	}
	e := entry{
		seq:       record.Seq,
		previous:  record.Seq - 1 - int64(gap),
		sum:       binary.BigEndian.Uint32(data),
		parentSum: binary.BigEndian.Uint32(data[parentSumAt:]),
		size:      len(data),
	}
	var body any
	switch data[tagAt] {
	case tagCheckpoint:
		e.checkpoint = new(Checkpoint)
		body = e.checkpoint
	case tagNote:
		e.note = new(Note)
		body = e.note
	default:
		return entry{}, ErrNewerFormat
	}
	if err := codec.Unmarshal(data[gapAt+width:], body); err != nil {
		return entry{}, fmt.Errorf("record %d: %w", record.Seq, err)
	}
	if c := e.checkpoint; c != nil {
		c.Seq = e.seq
		if c.Parent < 0 || c.Parent >= c.Seq || c.Base < 0 || c.Base > c.Parent {
			return entry{}, fmt.Errorf("checkpoint %d has an impossible ancestor", c.Seq)
		}
	}
	return e, nil
}

// unsealAll decodes consecutive records, and notices a missing one between them.
func unsealAll(namespace string, records []checkpoint.Record) ([]entry, error) {
	entries := make([]entry, len(records))
	for i, record := range records {
		var err error
		if entries[i], err = unseal(namespace, record); err != nil {
			return nil, err
		}
		if i > 0 && entries[i].previous != entries[i-1].seq {
			return nil, missing(entries[i].previous)
		}
	}
	return entries, nil
}

func missing(seq int64) error { return fmt.Errorf("record %d is missing", seq) }
