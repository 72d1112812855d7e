package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal/header"
	"github.com/deepstep-go/deepstep/internal/spread"
)

// ErrNewerFormat reports an intact record that this version cannot read.
var ErrNewerFormat = errors.New("it was written by a newer Deepstep: upgrade to open it")

// entry is a decoded record: a checkpoint or a note. Its bytes are a header, whose
// word is the checksum of its parent or of the checkpoint that it is a note on, then
// how many unused numbers precede it (a uvarint), and then its body.
type entry struct {
	seq, previous  int64
	sum, parentSum uint32
	size           int
	checkpoint     *Checkpoint
	note           *Note
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// maxScratch keeps one huge record from pinning its buffer.
const maxScratch = 1 << 20

// seal encodes e, and fills in its sum and size.
func seal(log header.Log, e *entry) (checkpoint.Record, error) {
	tag, body := header.Checkpoint, any(e.checkpoint)
	if e.note != nil {
		tag, body = header.Note, e.note
	}
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	data := binary.AppendUvarint(header.Append((*buffer)[:0], tag, e.parentSum), uint64(e.seq-e.previous-1))
	data, err := codec.Append(data, body)
	if err != nil {
		return checkpoint.Record{}, err
	}
	if cap(data) <= maxScratch {
		*buffer, data = data, append([]byte(nil), data...)
	}
	e.sum, e.size = log.Seal(e.seq, data), len(data)
	return checkpoint.Record{Seq: e.seq, Data: data}, nil
}

// unseal checks and decodes a record.
func unseal(log header.Log, record checkpoint.Record) (entry, error) {
	h, intact := log.Open(record.Seq, record.Data)
	if !intact {
		return entry{}, fmt.Errorf("record %d fails its checksum", record.Seq)
	}
	e := entry{seq: record.Seq, sum: h.Sum, parentSum: h.Word, size: len(record.Data)}
	var body any
	switch h.Tag {
	case header.Checkpoint:
		e.checkpoint = new(Checkpoint)
		body = e.checkpoint
	case header.Note:
		e.note = new(Note)
		body = e.note
	case header.Encrypted:
		return entry{}, checkpoint.ErrMissingKey
	default:
		return entry{}, ErrNewerFormat
	}
	data := record.Data[header.Size:]
	gap, width := binary.Uvarint(data)
	if width <= 0 || record.Seq < 1 || gap >= uint64(record.Seq) {
		return entry{}, fmt.Errorf("record %d has a bad header", record.Seq)
	}
	e.previous = e.seq - 1 - int64(gap)
	if err := codec.UnmarshalShared(data[width:], body); err != nil {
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
func unsealAll(log header.Log, records []checkpoint.Record) ([]entry, error) {
	entries := make([]entry, len(records))
	if err := spread.Each(len(records), func(i int) (err error) {
		entries[i], err = unseal(log, records[i])
		return err
	}); err != nil {
		return nil, err
	}
	for i := 1; i < len(entries); i++ {
		if entries[i].previous != entries[i-1].seq {
			return nil, missing(entries[i].previous)
		}
	}
	return entries, nil
}

func missing(seq int64) error { return fmt.Errorf("record %d is missing", seq) }
