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
			page, err := confirmed(func() (page, error) { return r.page(ctx, namespace, before, size) })
			if err != nil {
				yield(nil, err)
				return
			}
			for _, position := range slices.Backward(page.positions) {
				position.last = head.last
				if !yield(position, nil) {
					return
				}
			}
			before = page.from
		}
	}
}

// page is the checkpoints of a stretch of the log, whose first record is from.
type page struct {
	from      int64
	positions []*Position
}

// page rebuilds the checkpoints among the last records below before, of which it
// takes at most size.
func (r *Reader) page(ctx context.Context, namespace string, before, size int64) (page, error) {
	last, err := r.preceding(ctx, namespace, before)
	if err != nil || last == 0 {
		return page{}, err
	}
	_, entries, err := r.read(ctx, namespace, checkpoint.Span{From: max(last-size+1, 1), To: last})
	if err != nil {
		return page{}, err
	}
	if len(entries) == 0 || entries[len(entries)-1].seq != last {
		return page{}, r.Damaged(namespace, missing(last))
	}
	from := entries[0].seq
	base := from
	var wanted []int
	for i, e := range entries {
		if e.checkpoint != nil && !e.checkpoint.Pruned {
			base, wanted = min(base, e.checkpoint.base()), append(wanted, i)
		}
	}
	if base < from {
		_, earlier, err := r.read(ctx, namespace, checkpoint.Span{From: base, To: from - 1})
		if err != nil {
			return page{}, err
		}
		entries = append(earlier, entries...)
		for i := range wanted {
			wanted[i] += len(earlier)
		}
	}
	positions, err := r.replay(ctx, namespace, entries, wanted, 0)
	return page{from: from, positions: positions}, err
}
