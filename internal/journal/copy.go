package journal

import (
	"context"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/journal/header"
)

// CopyTo returns the edits that give another thread all of this one's records. The
// caller holds this thread's lease.
func (r *Reader) CopyTo(ctx context.Context, thread string) ([]checkpoint.Edit, error) {
	namespaces, err := r.Saver.Namespaces(ctx, r.Thread)
	if err != nil {
		return nil, err
	}
	edits := make([]checkpoint.Edit, len(namespaces))
	for i, namespace := range namespaces {
		log, entries, err := r.read(ctx, namespace, checkpoint.Span{From: 1})
		if err != nil {
			return nil, err
		}
		if _, err := newest(entries, log.Last); err != nil {
			return nil, r.Damaged(namespace, err)
		}
		edits[i] = checkpoint.Edit{Namespace: namespace, From: 1, Base: log.Base}
		// A checksum covers the thread's id, and each record links to another's checksum.
		sums, head := map[int64]uint32{}, int64(0)
		for _, e := range entries {
			if e.parentSum = sums[head]; e.checkpoint != nil {
				e.parentSum, head = sums[e.checkpoint.Parent], e.seq
			}
			record, err := seal(header.For(thread, namespace), &e)
			if err != nil {
				return nil, err
			}
			sums[e.seq], edits[i].Records = e.sum, append(edits[i].Records, record)
		}
	}
	return edits, nil
}
