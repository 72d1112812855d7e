package journal

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/journal/header"
)

// diaryPrefix starts the namespace of a diary.
const diaryPrefix = "$trajectory."

// diary is what an observer says of one session. Its log is an empty checkpoint and then
// a note for each commit, so that exports, prunes and encryption treat it like any other.
// Each session starts its own, and so need not read the earlier ones.
type diary struct {
	namespace string
	pending   []byte
	last      int64
	sum       uint32
}

// Record saves a line with the next commit, so no later than the work that it tells of.
// It causes no commit but one at the end, and none in a session that saved nothing.
func (s *Session) Record(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.diary.pending = append(append(s.diary.pending, line...), '\n')
}

func (s *Session) flushDiary() error {
	s.mu.Lock()
	upTo := s.batches
	if upTo > 0 && len(s.diary.pending) > 0 {
		upTo++
	}
	s.mu.Unlock()
	return s.commitUpTo(upTo)
}

// addTo moves the pending lines into batch.
func (d *diary) addTo(batch *checkpoint.Batch, thread string) error {
	if len(d.pending) == 0 {
		return nil
	}
	var entries []entry
	if d.last == 0 {
		now := time.Now().UnixNano()
		d.namespace = fmt.Sprintf("%s%019d.%.4s", diaryPrefix, now, ids.Random(""))
		entries = append(entries, entry{checkpoint: &Checkpoint{Time: now}})
	}
	edit := checkpoint.Edit{Namespace: d.namespace, From: d.last + 1, Base: 1}
	for _, e := range append(entries, entry{note: &Note{Kind: Kept, Value: d.pending}}) {
		e.previous, e.seq, e.parentSum = d.last, d.last+1, d.sum
		record, err := seal(header.For(thread, d.namespace), &e)
		if err != nil {
			return err
		}
		if d.last++; e.checkpoint != nil {
			d.sum = e.sum
		}
		edit.Records = append(edit.Records, record)
	}
	batch.Edits, d.pending = append(batch.Edits, edit), nil
	return nil
}

// IsDiary reports whether a namespace holds what Record was given. Their names sort
// by time.
func IsDiary(namespace string) bool { return strings.HasPrefix(namespace, diaryPrefix) }

// Diary returns the lines of such a namespace.
func (r *Reader) Diary(ctx context.Context, namespace string) (lines []byte, _ error) {
	head, err := r.Head(ctx, namespace)
	if head == nil {
		return nil, err
	}
	for _, note := range head.Notes {
		lines = append(lines, note.Value...)
	}
	return lines, nil
}
