package api

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

func (s *Service) cronRoutes() []web.Route {
	return []web.Route{
		{Pattern: "POST /runs/crons", Resource: web.Crons, Action: web.Create, Handle: s.createCron},
		{Pattern: "POST /threads/{thread_id}/runs/crons", Resource: web.Crons, Action: web.Create, Handle: s.createCron},
		{Pattern: "POST /runs/crons/search", Resource: web.Crons, Action: web.Read, Handle: s.searchCrons},
		{Pattern: "POST /runs/crons/count", Resource: web.Crons, Action: web.Read, Handle: s.countCrons},
		{Pattern: "PATCH /runs/crons/{cron_id}", Resource: web.Crons, Action: web.Update, Handle: s.patchCron},
		{Pattern: "DELETE /runs/crons/{cron_id}", Resource: web.Crons, Action: web.Delete, Handle: s.deleteCron},
	}
}

// cron is a run that starts on a schedule. Its Parent is its thread, if it has one, and
// its Due the next time, if there is one.
type cron = tables.Record[cronBody]

type cronBody struct {
	// Given is the request, without the metadata, which is in the row.
	Given cronRequest `json:"given"`
	// Caller is who last set it, and on whose behalf it runs.
	Caller Caller `json:"caller"`
}

type cronRequest struct {
	RunRequest
	Schedule       string     `json:"schedule"`
	Timezone       *string    `json:"timezone"`
	EndTime        *time.Time `json:"end_time"`
	Enabled        bool       `json:"enabled"`
	OnRunCompleted *string    `json:"on_run_completed"`
}

// runFor returns the request for one of a cron's runs.
func runFor(c cron) RunRequest {
	run := c.Body.Given.RunRequest
	run.Metadata = object{"cron_id": c.ID}
	maps.Copy(run.Metadata, c.Metadata)
	if choice := c.Body.Given.OnRunCompleted; choice != nil {
		run.OnCompletion = *choice
	}
	return run
}

func showCron(c cron) object {
	given := c.Body.Given
	shown := object{
		"cron_id": c.ID, "assistant_id": given.AssistantID, "thread_id": nil, "user_id": nil, "next_run_date": nil,
		"schedule": given.Schedule, "timezone": given.Timezone, "end_time": given.EndTime, "enabled": given.Enabled,
		"on_run_completed": given.OnRunCompleted, "payload": given.RunRequest, "metadata": c.Metadata,
		"created_at": c.Created, "updated_at": c.Updated, "now": time.Now().UTC(),
	}
	if c.Parent != "" {
		shown["thread_id"] = c.Parent
	}
	if user := c.Body.Caller.User; user != "" {
		shown["user_id"] = user
	}
	if !c.Due.IsZero() {
		shown["next_run_date"] = c.Due
	}
	return shown
}

// revise applies the request's body to a cron, and checks that its run could start.
func (s *Service) revise(r *web.Request, c *cron) (err error) {
	given := &c.Body.Given
	if err := r.Decode(given); err != nil {
		return err
	} else if given.IdempotencyKey != "" {
		return web.Invalid("a cron takes no idempotency_key, since each of its runs is new: leave it out")
	}
	if c.Metadata, err = given.Metadata.Over(c.Metadata); err != nil {
		return err
	}
	given.Metadata, c.Updated = nil, time.Now().UTC()
	if c.Due, err = given.next(c.Updated); err != nil {
		return err
	}
	owner, err := r.Authorize(web.Runs, web.Create)
	if err = cmp.Or(err, checkSize(queue.KindCron, given)); err != nil {
		return err
	}
	// Someone who sees everybody's crons must not make this one see everybody's threads.
	if c.Body.Caller, err = authorizeRun(r, cmp.Or(owner, c.Body.Caller.Owner), runFor(*c)); err != nil {
		return err
	}
	if c.Parent != "" {
		if _, err := s.Thread(r.Context(), c.Body.Caller.Owner, c.Parent); err != nil {
			return err
		}
	}
	_, err = s.PrepareRun(r.Context(), c.Body.Caller, c.Parent, runFor(*c))
	return err
}

func (s *Service) createCron(r *web.Request) (any, error) {
	c := cron{
		Row:  tables.Row{Kind: queue.KindCron, ID: NewID(), Parent: r.PathValue("thread_id"), Owner: r.Owner, Metadata: object{}},
		Body: cronBody{Given: cronRequest{Enabled: true}},
	}
	if err := cmp.Or(s.revise(r, &c), s.checkRoom(r.Context(), queue.KindCron, r.Owner)); err != nil {
		return nil, err
	}
	c.Created = c.Updated
	return showCron(c), s.changeCron(r.Context(), c, func(tx tables.Tx) error {
		if c.Parent != "" {
			if _, err := tx.Get(queue.KindThread, c.Parent); queue.Missing(err) {
				return web.NotFound(queue.KindThread, c.Parent)
			} else if err != nil {
				return err
			}
		}
		return c.Put(tx)
	})
}

// changeCron takes the lock of the cron's thread, if it has one, since deleting that
// deletes the cron.
func (s *Service) changeCron(ctx context.Context, c cron, fn func(tables.Tx) error) error {
	if err := s.Queue.Tables.Change(ctx, queue.Lock(cmp.Or(c.Parent, c.ID)), fn); err != nil || s.Jobs == nil {
		return err
	}
	if err := s.dispatchCron(context.WithoutCancel(ctx), c.ID); err != nil {
		s.Logger.Error("the workers missed a change, and will be told again", "cron", c.ID, "error", err)
	}
	return nil
}

func (s *Service) cronOf(r *web.Request) (cron, error) {
	id := r.PathValue("cron_id")
	c, err := tables.Read[cronBody](s.Queue.Tables.Get(r.Context(), queue.KindCron, id))
	if queue.Missing(err) || (err == nil && !r.Owns(c.Owner)) {
		err = web.NotFound(queue.KindCron, id)
	}
	return c, err
}

func (s *Service) patchCron(r *web.Request) (any, error) {
	c, err := s.cronOf(r)
	if err != nil {
		return nil, err
	}
	read, timing := c.Updated, c.Body.Given.timing()
	if err := s.revise(r, &c); err != nil {
		return nil, err
	}
	err = s.changeCron(r.Context(), c, func(tx tables.Tx) error {
		stored, err := tx.Get(queue.KindCron, c.ID)
		if queue.Missing(err) || (err == nil && !stored.Updated.Equal(read)) {
			return web.Conflict("cron %q was changed meanwhile: try again", c.ID)
		} else if err != nil {
			return err
		}
		if timing == c.Body.Given.timing() {
			c.Due = stored.Due
		}
		return c.Put(tx)
	})
	return showCron(c), err
}

// timing returns all that decides when the cron is due, in a form to compare.
func (c cronRequest) timing() string {
	data, _ := json.Marshal([]any{c.Schedule, c.Timezone, c.EndTime, c.Enabled}) // it came from JSON
	return string(data)
}

func (s *Service) deleteCron(r *web.Request) (any, error) {
	c, err := s.cronOf(r)
	if err != nil {
		return nil, err
	}
	return nil, s.removeCron(r.Context(), c)
}

func (s *Service) removeCron(ctx context.Context, c cron) error {
	return s.changeCron(ctx, c, func(tx tables.Tx) error { return tx.Delete(queue.KindCron, c.ID) })
}

type cronFilter struct {
	Assistant string `json:"assistant_id"`
	Thread    string `json:"thread_id"`
	Enabled   *bool
	Metadata  web.Metadata
}

func (s *Service) crons(ctx context.Context, owner string, f cronFilter) ([]cron, error) {
	found, err := tables.ReadAll[cronBody](s.Queue.Tables.List(ctx, tables.Query{Kind: queue.KindCron, Owner: owner, Parent: f.Thread, Metadata: f.Metadata}))
	return slices.DeleteFunc(found, func(c cron) bool {
		given := c.Body.Given
		return (f.Assistant != "" && f.Assistant != given.AssistantID) || (f.Enabled != nil && *f.Enabled != given.Enabled)
	}), err
}

var cronOrders = map[string]func(a, b cron) int{
	"cron_id":       func(a, b cron) int { return cmp.Compare(a.ID, b.ID) },
	"assistant_id":  func(a, b cron) int { return cmp.Compare(a.Body.Given.AssistantID, b.Body.Given.AssistantID) },
	"thread_id":     func(a, b cron) int { return cmp.Compare(a.Parent, b.Parent) },
	"created_at":    func(a, b cron) int { return a.Created.Compare(b.Created) },
	"updated_at":    func(a, b cron) int { return a.Updated.Compare(b.Updated) },
	"next_run_date": func(a, b cron) int { return a.Due.Compare(b.Due) },
	"end_time":      func(a, b cron) int { return a.Body.Given.end().Compare(b.Body.Given.end()) },
}

func (s *Service) searchCrons(r *web.Request) (any, error) {
	var body struct {
		cronFilter
		listing
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	found, err := s.crons(r.Context(), r.Owner, body.cronFilter)
	if err != nil {
		return nil, err
	}
	return list(r, body.listing, found, cronOrders, showCron)
}

func (s *Service) countCrons(r *web.Request) (any, error) {
	var filter cronFilter
	if err := r.Decode(&filter); err != nil {
		return nil, err
	}
	found, err := s.crons(r.Context(), r.Owner, filter)
	return len(found), err
}
