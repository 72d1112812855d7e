package journal

import (
	"context"
	"iter"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// firstPage is how many records History reads at first. Each later page is
// twice as long, so that replaying from a distant base happens only a few times.
const firstPage = 32

// History yields the checkpoints of every branch, newest first. Unless before is
// zero, it starts below that number.
func (r *Reader) History(ctx context.Context, namespace string, before int64) iter.Seq2[*Position, error] {
	return func(yield func(*Position, error) bool) {
		head, err := r.Head(ctx, namespace)
		if err != nil {
			yield(nil, err)
			return
		}
		if head == nil {
			return
		}
		if before == 0 || before > head.Seq {
			if !yield(head, nil) {
				return
			}
			before = head.Seq
		}
		for size := int64(firstPage); before > 1; size *= 2 {
			from := max(before-size, 1)
			page, err := r.page(ctx, namespace, from, before)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, position := range slices.Backward(page) {
				position.last = head.last
				if !yield(position, nil) {
					return
				}
			}
			before = from
		}
	}
}

// page rebuilds the checkpoints numbered from from up to, but not, before.
func (r *Reader) page(ctx context.Context, namespace string, from, before int64) ([]*Position, error) {
	// The record at before is read too: it says what should precede it.
	_, entries, err := r.read(ctx, namespace, checkpoint.Span{From: from, To: before})
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	if entries[0].previous >= from {
		return nil, r.Damaged(namespace, missing(entries[0].previous))
	}
	base := from
	for _, e := range entries {
		if e.checkpoint != nil && e.seq < before {
			base = min(base, e.checkpoint.base())
		}
	}
	if base < from {
		_, earlier, err := r.read(ctx, namespace, checkpoint.Span{From: base, To: from - 1})
		if err != nil {
			return nil, err
		}
		entries = append(earlier, entries...)
	}
	var wanted []int
	for i, e := range entries {
		if e.checkpoint != nil && e.seq >= from && e.seq < before {
			wanted = append(wanted, i)
		}
	}
	return r.replay(ctx, namespace, entries, wanted, 0)
}
