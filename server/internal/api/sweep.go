package api

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// Recover hands every busy thread to the executor. That is harmless for one that it has.
func (s *Service) Recover(ctx context.Context) error {
	busy, err := s.Queue.Tables.List(ctx, tables.Query{Kind: queue.KindThread, Statuses: []string{queue.Busy}, Hidden: true})
	for i := 0; i < len(busy) && err == nil; i++ {
		err = s.Executor.Wake(ctx, busy[i].ID)
	}
	return err
}

// Sweep does what has fallen due: it stops runs that another process was asked to
// cancel, drops events past their retention, and deletes the threads of stateless runs.
func (s *Service) Sweep(ctx context.Context) error {
	due := tables.Query{Kind: queue.KindRun, DueBy: time.Now(), Hidden: true, Order: tables.ByDue, Limit: web.MaxPage}
	runs, err := tables.ReadAll[queue.RunBody](s.Queue.Tables.List(ctx, due))
	if err != nil {
		return err
	}
	err = together(runs, func(run queue.Run) error {
		if !queue.Ended(run) {
			return s.Executor.Cancel(ctx, run.Parent, run.ID)
		}
		return s.Queue.Expire(ctx, run)
	})
	due.Kind, due.DueBy = queue.KindThread, time.Now()
	rows, listErr := s.Queue.Tables.List(ctx, due)
	return errors.Join(err, listErr, together(rows, func(row tables.Row) error { return s.discard(ctx, row.ID) }))
}

// together calls fn for many items at once, so that they share commits. An item that
// is gone by then is no error.
func together[T any](items []T, fn func(T) error) error {
	var group errgroup.Group
	group.SetLimit(64)
	for _, item := range items {
		group.Go(func() error {
			if err := fn(item); !queue.Missing(err) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}
