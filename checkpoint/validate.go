package checkpoint

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// ValidateThreadID reports why id cannot name a thread. A Saver calls it in
// Acquire.
func ValidateThreadID(id string) error {
	switch {
	case id == "":
		return errors.New("the thread id is empty: give the thread a name")
	case len(id) > MaxThreadID:
		return fmt.Errorf("thread id %.20q... is %d bytes long: use at most %d", id, len(id), MaxThreadID)
	case !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl):
		return fmt.Errorf("thread id %q is not plain text: use UTF-8 without control characters", id)
	}
	return nil
}

// Validate reports the first rule of Batch, Edit or Record that b breaks. A
// Lease calls it in Commit. It does not look inside Metadata.
func (b Batch) Validate() error {
	if b.Delete && (len(b.Edits) > 0 || len(b.Metadata) > 0 || !b.Created.IsZero() || !b.Updated.IsZero()) {
		return errors.New("invalid batch: one that deletes the thread must hold nothing else")
	}
	if err := errors.Join(validateTime(b.Created), validateTime(b.Updated)); err != nil {
		return fmt.Errorf("invalid batch: %w", err)
	}
	for _, edit := range b.Edits {
		if err := edit.validate(); err != nil {
			return fmt.Errorf("invalid edit of log %q: %w", edit.Namespace, err)
		}
	}
	return nil
}

func (e Edit) validate() error {
	switch {
	case e.From < 1:
		return fmt.Errorf("it starts from %d: records are numbered from 1", e.From)
	case e.From > 1 && len(e.Records) == 0:
		return errors.New("it adds no record: only an edit from 1 may do that")
	case e.Base < 0 || e.Base > MaxSeq:
		return fmt.Errorf("its base is %d: use 0 to %d", e.Base, MaxSeq)
	}
	next := e.From
	for _, r := range e.Records {
		switch {
		case r.Seq > MaxSeq:
			return fmt.Errorf("record %d is past the limit of %d: continue in a new thread", r.Seq, MaxSeq)
		case r.Seq < next:
			return fmt.Errorf("record %d is out of order: number it %d or higher", r.Seq, next)
		case len(r.Data) == 0:
			return fmt.Errorf("record %d is empty: give it data", r.Seq)
		case len(r.Data) > MaxRecordSize:
			return fmt.Errorf("record %d has %d bytes, over the limit of %d: keep large data outside the state", r.Seq, len(r.Data), MaxRecordSize)
		}
		next = r.Seq + 1
	}
	return nil
}

// Validate reports the first field of q that is out of range. A Saver calls it
// in Threads. It does not look inside Metadata.
func (q Query) Validate() error {
	switch q.Status {
	case "", Busy, Idle, Interrupted, Failed, Stopped:
	default:
		return fmt.Errorf("unknown thread status %q: use busy, idle, interrupted, error or stopped", q.Status)
	}
	if q.Limit < 0 || q.Offset < 0 {
		return fmt.Errorf("invalid query: limit %d and offset %d must not be negative", q.Limit, q.Offset)
	}
	if err := validateTime(q.UpdatedBefore); err != nil {
		return fmt.Errorf("invalid query: %w", err)
	}
	return nil
}

// validateTime keeps times within what 64 bits of nanoseconds can hold.
func validateTime(t time.Time) error {
	if !t.IsZero() && (t.Year() < 1700 || t.Year() > 2200) {
		return fmt.Errorf("time %s is out of range: use a year from 1700 to 2200", t.Format(time.DateOnly))
	}
	return nil
}
