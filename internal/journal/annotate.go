package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// Annotation returns what the thread's metadata has saved under key, or nil.
func (s *Session) Annotation(ctx context.Context, key string) (any, error) {
	thread, err := s.Saver.Thread(ctx, s.Thread)
	if _, unknown := errors.AsType[*checkpoint.NotFoundError](err); unknown {
		return nil, nil
	}
	return thread.Metadata[key], err
}

// Annotate sets a key of the thread's metadata with the next commit, if there is one.
func (s *Session) Annotate(key string, value any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	merged := map[string]any{} // the queued map may be the caller's
	maps.Copy(merged, s.batch.Metadata)
	merged[key], s.batch.Metadata = value, merged
}

// AnnotateNow sets it durably. What is queued stays queued, so any moment will do.
func (s *Session) AnnotateNow(key string, value any) error {
	s.Annotate(key, value) // or an older value could follow this one
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.committing {
		s.idle.Wait()
	}
	if s.err != nil {
		return s.err
	}
	s.committing = true
	defer s.idle.Broadcast()

	s.mu.Unlock()
	err := s.lease.Commit(s.ctx, checkpoint.Batch{Metadata: map[string]any{key: value}})
	s.mu.Lock()

	if s.committing = false; err != nil {
		s.err = fmt.Errorf("save thread %q: %w", s.Thread, err)
	}
	return s.err
}
