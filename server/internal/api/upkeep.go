package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

func (s *Service) deleteThread(r *web.Request) (any, error) {
	thread, err := s.threadOf(r)
	if err != nil {
		return nil, err
	}
	return nil, s.remove(context.WithoutCancel(r.Context()), thread)
}

// remove hides the thread first, so that no run starts on it and a sweep finishes the
// job after a crash.
func (s *Service) remove(ctx context.Context, thread queue.Thread) error {
	hide := func(hidden bool, due time.Time) error {
		_, err := s.Queue.UpdateThread(ctx, thread.Owner, thread.ID, func(t *queue.Thread) error {
			if t.Hidden, t.Due = hidden, due; t.Status == queue.Busy {
				return queue.Occupied(t.ID)
			}
			return nil
		})
		return err
	}
	if err := hide(true, time.Now().Add(time.Minute)); err != nil {
		return err
	}
	if err := s.discard(ctx, thread.ID); err != nil {
		return errors.Join(err, hide(false, time.Time{}))
	}
	return nil
}

func (s *Service) discard(ctx context.Context, id string) error {
	if err := threads.Delete(ctx, s.Saver, id); err != nil && !unsaved(err) {
		return err
	}
	return s.Queue.DeleteThread(ctx, id)
}

// unsaved reports the error for a thread that has no checkpoints.
func unsaved(err error) bool {
	_, is := errors.AsType[*checkpoint.NotFoundError](err)
	return is
}

func (s *Service) pruneThreads(r *web.Request) (any, error) {
	var body struct {
		ThreadIDs []string `json:"thread_ids"`
		Strategy  string
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkLength("thread_ids", body.ThreadIDs), web.OneOf("strategy", body.Strategy, "delete", "keep_latest")); err != nil {
		return nil, err
	}
	ctx, pruned := context.WithoutCancel(r.Context()), 0
	for _, id := range body.ThreadIDs {
		thread, err := s.Thread(ctx, r.Owner, id)
		switch {
		case queue.Missing(err):
			continue
		case err != nil:
		case body.Strategy == "keep_latest":
			err = s.keepLatest(ctx, thread)
		default:
			err = s.remove(ctx, thread)
		}
		if err != nil {
			return nil, err
		}
		pruned++
	}
	return object{"pruned_count": pruned}, nil
}

func (s *Service) keepLatest(ctx context.Context, thread queue.Thread) error {
	if thread.Status == queue.Busy {
		return queue.Occupied(thread.ID)
	}
	if _, err := threads.Prune(ctx, s.Saver, thread.ID, threads.Keep{Last: 1}); err != nil && !unsaved(err) {
		return err
	}
	// The events build on checkpoints that are gone.
	return s.Queue.ExpireUpTo(ctx, thread.ID, eventlog.Before(thread.Body.Attempts+1)-1)
}

func (s *Service) copyThread(r *web.Request) (any, error) {
	owner, err := r.Authorize(web.Threads, web.Create)
	if err = cmp.Or(err, r.Decode(&struct{}{})); err != nil {
		return nil, err
	}
	source, err := s.threadOf(r)
	if err != nil {
		return nil, err
	} else if source.Status == queue.Busy {
		return nil, queue.Occupied(source.ID)
	}
	ctx, thread := context.WithoutCancel(r.Context()), queue.NewThread(NewID(), cmp.Or(owner, source.Owner), maps.Clone(source.Metadata))
	var edits []checkpoint.Edit
	if err := s.holding(ctx, source.ID, "", func(checkpoint.Lease) (err error) {
		edits, err = (&journal.Reader{Saver: s.Saver, Thread: source.ID}).CopyTo(ctx, thread.ID)
		return err
	}); err != nil {
		return nil, err
	}
	// The row comes first, so that the checkpoints are never without their owner.
	thread.Body.Graph, thread.Body.Rest, thread.Status = source.Body.Graph, source.Body.Rest, source.Body.Rest
	if err := s.Queue.CreateThread(ctx, thread); err != nil {
		return nil, err
	}
	if len(edits) > 0 {
		if err := s.holding(ctx, thread.ID, checkpoint.Status(thread.Status), func(lease checkpoint.Lease) error {
			return lease.Commit(ctx, checkpoint.Batch{Edits: edits})
		}); err != nil {
			return nil, errors.Join(err, s.discard(ctx, thread.ID))
		}
	}
	return s.showThread(ctx, thread, nil)
}

func (s *Service) holding(ctx context.Context, thread string, status checkpoint.Status, fn func(checkpoint.Lease) error) error {
	lease, err := s.Saver.Acquire(ctx, thread)
	if err != nil {
		return err
	}
	return errors.Join(fn(lease), lease.Release(ctx, status))
}
