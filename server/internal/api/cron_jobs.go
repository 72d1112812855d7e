package api

import (
	"context"
	"errors"
	"time"

	"github.com/deepstep-go/deepstep/server/internal/jobs"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// With workers, nothing polls for crons. Each has a job that waits for its next time, and
// that job dispatches the following one. A job whose cron has changed does nothing.

func (s *Service) dispatchCron(ctx context.Context, id string) error {
	c, err := tables.Read[cronBody](s.Queue.Tables.Get(ctx, queue.KindCron, id))
	if queue.Missing(err) || (err == nil && c.Due.IsZero()) {
		return nil
	} else if err != nil {
		return err
	}
	// Without its assistant the cron's run is refused, which any worker can do.
	assistant, err := s.Assistant(ctx, c.Body.Caller.Owner, c.Body.Given.AssistantID)
	if _, refused := errors.AsType[*web.Error](err); err != nil && !refused {
		return err
	}
	return s.Jobs.Dispatch(ctx, jobs.Job{Graph: assistant.Body.Graph, Cron: id, Due: c.Due})
}

// DoCron is a worker's attempt at the job of a cron.
func (s *Service) DoCron(ctx context.Context, job jobs.Job) error {
	c, err := tables.Read[cronBody](s.Queue.Tables.Get(ctx, queue.KindCron, job.Cron))
	if err == nil && c.Due.Equal(job.Due) {
		err = s.fireAndAdvance(ctx, c)
	}
	if err != nil && !queue.Missing(err) {
		return err
	}
	return s.dispatchCron(ctx, job.Cron)
}

// RecoverCrons dispatches the crons that are due within a minute. That is harmless for one
// that has its job, and mends a crash between a cron's change and its dispatch.
func (s *Service) RecoverCrons(ctx context.Context) error {
	soon, err := s.Queue.Tables.List(ctx, tables.Query{Kind: queue.KindCron, DueBy: time.Now().Add(time.Minute), Order: tables.ByDue})
	if err != nil {
		return err
	}
	return together(soon, func(row tables.Row) error { return s.dispatchCron(ctx, row.ID) })
}
