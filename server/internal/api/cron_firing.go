package api

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"
	schedules "github.com/robfig/cron/v3"

	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// end returns when the cron stops, which without an end_time is later than any can be.
func (c cronRequest) end() time.Time {
	if c.EndTime == nil {
		return time.Date(10_001, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return *c.EndTime
}

// next returns the cron's first time after now, or zero if it is disabled or has ended.
func (c cronRequest) next(now time.Time) (time.Time, error) {
	name := *cmp.Or(c.Timezone, new(""))
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.Time{}, web.Invalid("there is no timezone %.100q: give a name such as \"Europe/Paris\"", name)
	}
	// The parser takes a zone in front of the schedule, and panics if nothing follows.
	if strings.Contains(c.Schedule, "=") {
		return time.Time{}, web.Invalid("the schedule %.100q names a zone: give that as timezone", c.Schedule)
	}
	schedule, err := schedules.ParseStandard(strings.TrimSpace(c.Schedule))
	if err != nil {
		return time.Time{}, web.Invalid("the schedule %.100q is not valid (%.200s): give five fields, such as \"30 9 * * MON-FRI\"", c.Schedule, err)
	}
	switch due := schedule.Next(now.In(zone)); {
	case due.IsZero() || due.After(now.AddDate(5, 0, 0)):
		return time.Time{}, web.Invalid("the schedule %.100q names no time in the next five years: check its day and month", c.Schedule)
	case c.Enabled && !due.After(c.end()):
		return due.UTC(), nil
	}
	return time.Time{}, nil
}

// FireCrons starts a run for each cron that is due. However many times a cron has
// missed, it runs once for them.
func (s *Service) FireCrons(ctx context.Context) error {
	q := tables.Query{Kind: queue.KindCron, DueBy: time.Now(), Order: tables.ByDue, Limit: web.MaxPage}
	due, err := tables.ReadAll[cronBody](s.Queue.Tables.List(ctx, q))
	if err != nil {
		return err
	}
	return together(due, func(c cron) error { return s.fireAndAdvance(ctx, c) })
}

func (s *Service) fireAndAdvance(ctx context.Context, c cron) error {
	err := s.fire(ctx, c)
	if errors.Is(err, web.ErrStopped) {
		return nil
	} else if _, refused := errors.AsType[*web.Error](Explain(err)); refused {
		s.Logger.Warn("a cron's run was refused", "cron", c.ID, "error", err)
	} else if err != nil {
		return err
	}
	return s.advance(ctx, c)
}

// fire derives its ids from the time that is due. So that time gets one run, although a
// crash may come before advance, and several servers may fire at once.
func (s *Service) fire(ctx context.Context, c cron) error {
	sub, err := s.PrepareRun(ctx, c.Body.Caller, c.Parent, runFor(c))
	if err = cmp.Or(err, s.admit(ctx, 1)); err != nil {
		return err
	}
	id := func(kind string) string {
		return uuid.NewSHA1(uuid.NameSpaceOID, []byte(kind+c.ID+c.Due.Format(time.RFC3339))).String()
	}
	if sub.Run.ID = id(queue.KindRun); c.Parent == "" {
		sub.Run.Parent = id(queue.KindThread)
		sub.Create.ID, sub.Create.Metadata["cron_id"] = sub.Run.Parent, c.ID
	}
	_, err = s.submit(ctx, sub)
	return err
}

func (s *Service) advance(ctx context.Context, fired cron) error {
	var stuck error
	err := s.changeCron(ctx, fired, func(tx tables.Tx) error {
		c, err := tables.Read[cronBody](tx.Get(queue.KindCron, fired.ID))
		if err != nil || !c.Due.Equal(fired.Due) {
			return err
		}
		// A worker's clock may be behind the one that woke it.
		c.Due, stuck = c.Body.Given.next(c.Due.Add(max(0, time.Since(c.Due))))
		return c.Put(tx)
	})
	if stuck != nil {
		s.Logger.Error("a cron has stopped", "cron", fired.ID, "error", stuck)
	}
	return err
}
