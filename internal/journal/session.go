package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// Session holds a thread's lease and queues its edits. Whatever is queued goes
// into one commit, so tasks and subgraphs that save at the same time share it.
// After a commit fails, every later one fails.
type Session struct {
	Reader
	lease checkpoint.Lease
	// ctx is never cancelled: finished work is saved even when a run is.
	ctx context.Context

	// background has an element while a commit runs on its own goroutine.
	background chan struct{}

	mu sync.Mutex
	// committing is true for the length of a commit, whose end idle announces.
	committing bool
	idle       sync.Cond
	batch      checkpoint.Batch
	// batches counts those taken for a commit; committed, those that are durable.
	batches, committed int
	writers            map[string]*Writer
	err                error
	diary              diary
}

var errClosed = errors.New("the run has ended")

// Begin takes a thread's lease.
func Begin(ctx context.Context, saver checkpoint.Saver, thread string) (*Session, error) {
	lease, err := saver.Acquire(ctx, thread)
	if err != nil {
		return nil, err
	}
	s := &Session{
		Reader:     Reader{Saver: saver, Thread: thread},
		lease:      lease,
		ctx:        context.WithoutCancel(ctx),
		background: make(chan struct{}, 1),
		writers:    map[string]*Writer{},
	}
	s.idle.L = &s.mu
	return s, nil
}

// Head returns the newest checkpoint of a namespace, queued or committed.
func (s *Session) Head(ctx context.Context, namespace string) (*Position, error) {
	s.mu.Lock()
	// A writer that was abandoned must not move the log after it is read.
	delete(s.writers, namespace)
	queued := slices.ContainsFunc(s.batch.Edits, func(e checkpoint.Edit) bool { return e.Namespace == namespace })
	upTo := s.batches
	s.mu.Unlock()
	if queued {
		upTo++
	}
	if err := s.commitUpTo(upTo); err != nil {
		return nil, err
	}
	return s.Reader.Head(ctx, namespace)
}

// Describe merges metadata into the thread's with the next commit.
func (s *Session) Describe(metadata map[string]any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batch.Metadata = metadata
}

// Discard drops what is queued. The session's writers can write no more.
func (s *Session) Discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batch = checkpoint.Batch{}
	clear(s.writers)
}

// Flush returns once everything queued so far is durable.
func (s *Session) Flush() error {
	s.mu.Lock()
	upTo := s.batches
	if len(s.batch.Edits) > 0 {
		upTo++
	}
	s.mu.Unlock()
	return s.commitUpTo(upTo)
}

func (s *Session) commitUpTo(batches int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.committing && s.committed < batches {
		s.idle.Wait()
	}
	if s.err != nil || s.committed >= batches {
		return s.err
	}
	s.committing = true
	defer s.idle.Broadcast()
	// Subgraphs that the last commit woke are about to queue their next step.
	for queued := -1; len(s.writers) > 2 && queued < len(s.batch.Edits); {
		queued = len(s.batch.Edits)
		s.mu.Unlock()
		runtime.Gosched()
		s.mu.Lock()
	}
	batch := s.batch
	s.batch = checkpoint.Batch{}
	s.batches++
	err := s.diary.addTo(&batch, s.Thread)

	s.mu.Unlock()
	if err == nil {
		err = s.lease.Commit(s.ctx, batch)
	}
	s.mu.Lock()

	s.committing = false
	s.committed++
	if err != nil {
		s.err = fmt.Errorf("save thread %q: %w", s.Thread, err)
	}
	return s.err
}

// FlushInBackground starts a Flush, after waiting for the last one started this
// way. It returns the error of an earlier commit.
func (s *Session) FlushInBackground() error {
	s.background <- struct{}{}
	err := s.Err()
	go func() {
		_ = s.Flush() // the error stays in s.err
		<-s.background
	}()
	return err
}

// Err returns the error of a commit that has failed.
func (s *Session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// End commits what is queued and releases the lease.
func (s *Session) End(status checkpoint.Status) error {
	s.background <- struct{}{}
	defer func() { <-s.background }()
	err := s.Flush()
	if err == nil {
		err = s.flushDiary()
	}

	s.mu.Lock()
	for s.committing {
		s.idle.Wait()
	}
	s.err = cmp.Or(s.err, errClosed)
	wrote := s.committed > 0
	s.mu.Unlock()
	switch {
	case !wrote:
		status = ""
	case err != nil:
		status = checkpoint.Failed
	}
	if releaseErr := s.lease.Release(s.ctx, status); err == nil && releaseErr != nil {
		return fmt.Errorf("release thread %q: %w", s.Thread, releaseErr)
	}
	return err
}
