package journal

import (
	"context"
	"iter"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// Steps yields the stored checkpoints numbered up to last, newest first, pruned ones
// too. Unlike History it rebuilds no values.
func (r *Reader) Steps(ctx context.Context, namespace string, last int64) iter.Seq2[*Checkpoint, error] {
	return func(yield func(*Checkpoint, error) bool) {
		for size := int64(firstPage); last > 0; size = min(2*size, 32*firstPage) {
			_, entries, err := r.read(ctx, namespace, checkpoint.Span{From: max(last-size+1, 1), To: last})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, e := range slices.Backward(entries) {
				if e.checkpoint != nil && !yield(e.checkpoint, nil) {
					return
				}
			}
			if last -= size; len(entries) > 0 {
				last = entries[0].previous
			}
		}
	}
}

// Entry returns the encoded value under one key of a channel that holds a map, or nil.
func (s *State) Entry(channel, key string) []byte {
	entries, _ := s.values[channel].asMap() // any other value has no entries
	return entries.entry(key)
}
