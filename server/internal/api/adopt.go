package api

import (
	"context"
	"errors"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/server/internal/queue"
)

// A program that shares the saver, such as the command, makes threads that have no row.
// They get one without an owner, so that no owner can claim them by their id.

func (s *Service) adopt(ctx context.Context, id string) error {
	if _, err := s.Queue.Thread(ctx, "", id); !queue.Missing(err) {
		return err
	}
	saved, err := s.Saver.Thread(ctx, id)
	if unsaved(err) || checkpoint.ValidateThreadID(id) != nil {
		return nil
	} else if err != nil {
		return err
	}
	thread := queue.NewThread(id, "", saved.Metadata)
	thread.Created, thread.Updated, thread.Body.Rest = saved.Created, saved.Updated, restOf(saved)
	if err := s.Queue.CreateThread(ctx, thread); !errors.Is(err, queue.ErrExists) {
		return err
	}
	return nil
}

func restOf(saved checkpoint.Thread) string {
	if saved.Status == checkpoint.Interrupted || saved.Status == checkpoint.Failed {
		return string(saved.Status)
	}
	return queue.Idle
}

// adoptAll keeps up with the threads that have changed since it last ran.
func (s *Service) adoptAll(ctx context.Context) error {
	s.adopting.Lock()
	defer s.adopting.Unlock()
	// A commit can be some time older than its arrival.
	began := time.Now().Add(-time.Second)
	for q := (checkpoint.Query{Limit: 64}); ; q.Offset, q.Limit = q.Offset+q.Limit, 2*q.Limit {
		page, err := s.Saver.Threads(ctx, q)
		if err != nil {
			return err
		}
		for i := 0; i <= len(page) && i < q.Limit; i++ {
			if i == len(page) || page[i].Updated.Before(s.adopted) {
				s.adopted = began
				return nil
			}
			if err := s.keepUp(ctx, page[i]); err != nil {
				return err
			}
		}
	}
}

// keepUp gives a saved thread a row, or the status that another program has left it in.
func (s *Service) keepUp(ctx context.Context, saved checkpoint.Thread) error {
	thread, err := s.Queue.Thread(ctx, "", saved.ID)
	if queue.Missing(err) {
		return s.adopt(ctx, saved.ID) // which looks again, since it may have been deleted just now
	} else if err == nil && thread.Status != queue.Busy && saved.Status != checkpoint.Busy && saved.Updated.After(thread.Updated) {
		_, err = s.Queue.UpdateThread(ctx, "", saved.ID, func(t *queue.Thread) error {
			if t.Status != queue.Busy && t.Body.Runs == thread.Body.Runs {
				t.Body.Rest, t.Updated = restOf(saved), saved.Updated
			}
			return nil
		})
	}
	if queue.Missing(err) {
		return nil
	}
	return err
}
