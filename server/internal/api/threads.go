package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/stream"
)

func (s *Service) threadRoutes() []web.Route {
	return []web.Route{
		{Pattern: "POST /threads", Resource: web.Threads, Action: web.Create, Handle: s.createThread},
		{Pattern: "POST /threads/search", Resource: web.Threads, Action: web.Read, Handle: s.searchThreads},
		{Pattern: "POST /threads/count", Resource: web.Threads, Action: web.Read, Handle: s.countThreads},
		{Pattern: "POST /threads/prune", Resource: web.Threads, Action: web.Delete, Handle: s.pruneThreads},
		{Pattern: "GET /threads/{thread_id}", Resource: web.Threads, Action: web.Read, Handle: s.getThread},
		{Pattern: "PATCH /threads/{thread_id}", Resource: web.Threads, Action: web.Update, Handle: s.patchThread},
		{Pattern: "DELETE /threads/{thread_id}", Resource: web.Threads, Action: web.Delete, Handle: s.deleteThread},
		{Pattern: "POST /threads/{thread_id}/copy", Resource: web.Threads, Action: web.Read, Handle: s.copyThread},
	}
}

// NewID returns an id for a thread, a run or the like. Later ones sort higher.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

func checkThreadID(id string) error {
	if err := checkpoint.ValidateThreadID(id); err != nil {
		return web.Invalid("%v", err)
	} else if id == "." || id == ".." {
		return web.Invalid("the thread id %q cannot stand in a path: choose another", id)
	}
	return nil
}

// Thread returns a thread of owner's, or of anybody's if owner is empty.
func (s *Service) Thread(ctx context.Context, owner, id string) (queue.Thread, error) {
	if err := s.adopt(ctx, id); err != nil {
		return queue.Thread{}, err
	}
	thread, err := s.Queue.Thread(ctx, owner, id)
	if err == nil && thread.Hidden {
		return queue.Thread{}, queue.NotFound(queue.KindThread, id)
	}
	return thread, err
}

// threadOf returns the thread in the request's path.
func (s *Service) threadOf(r *web.Request) (queue.Thread, error) {
	return s.Thread(r.Context(), r.Owner, r.PathValue("thread_id"))
}

// showThread reads the thread's state only if one of the fields needs it.
func (s *Service) showThread(ctx context.Context, t queue.Thread, fields []string) (object, error) {
	shown := object{
		"thread_id": t.ID, "created_at": t.Created, "updated_at": t.Updated, "state_updated_at": t.Updated,
		"metadata": t.Metadata, "status": t.Status, "config": object{}, "context": object{}, "values": nil, "interrupts": object{},
	}
	if len(fields) == 0 || slices.Contains(fields, "values") || slices.Contains(fields, "interrupts") {
		// A thread whose state cannot be read must still be listed; its state's route says why.
		if snapshot, err := s.snapshot(ctx, t); err == nil && snapshot.Ref.Checkpoint != "" {
			interrupts := map[string][]stream.Interrupt{}
			for _, task := range snapshot.Tasks {
				if len(task.Interrupts) > 0 {
					interrupts[task.ID] = task.Interrupts
				}
			}
			shown["values"], shown["interrupts"] = wire.Object(snapshot.Values), interrupts
		}
	}
	return web.Select(shown, fields)
}

func (s *Service) createThread(r *web.Request) (any, error) {
	var body struct {
		ThreadID   string `json:"thread_id"`
		Metadata   web.Metadata
		IfExists   string `json:"if_exists"`
		Supersteps []superstep
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	ctx, thread := r.Context(), queue.NewThread(cmp.Or(body.ThreadID, NewID()), r.Owner, body.Metadata)
	if err := cmp.Or(checkThreadID(thread.ID), web.OneOf("if_exists", body.IfExists, "raise", "do_nothing")); err != nil {
		return nil, err
	}
	if id, ok := thread.Metadata["graph_id"].(string); ok && s.Graphs[id].App != nil {
		thread.Body.Graph = id
	}
	steps, err := s.parseSteps(thread, body.Supersteps)
	if err == nil {
		err = s.adopt(ctx, thread.ID)
	}
	if err == nil {
		err = s.Queue.CreateThread(ctx, thread)
	}
	if errors.Is(err, queue.ErrExists) && body.IfExists == "do_nothing" {
		if existing, missing := s.Thread(ctx, r.Owner, thread.ID); missing == nil {
			return s.showThread(ctx, existing, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(steps) > 0 {
		_, seeded, err := s.update(r, thread, steps)
		if err != nil {
			return nil, errors.Join(err, s.discard(context.WithoutCancel(ctx), thread.ID))
		}
		thread = seeded
	}
	return s.showThread(ctx, thread, nil)
}

func (s *Service) getThread(r *web.Request) (any, error) {
	thread, err := s.threadOf(r)
	if err != nil {
		return nil, err
	}
	return s.showThread(r.Context(), thread, nil)
}

func (s *Service) patchThread(r *web.Request) (any, error) {
	var body struct{ Metadata web.Metadata }
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	thread, err := s.threadOf(r)
	if err != nil {
		return nil, err
	}
	thread, err = s.Queue.UpdateThread(r.Context(), r.Owner, thread.ID, func(t *queue.Thread) (err error) {
		t.Metadata, err = body.Metadata.Over(t.Metadata)
		return err
	})
	if err != nil || r.Header.Get("Prefer") == "return=minimal" {
		return nil, err
	}
	return s.showThread(r.Context(), thread, nil)
}

type threadFilter struct {
	Metadata web.Metadata
	Status   string
	IDs      []string
}

func (s *Service) threadQuery(r *web.Request, f threadFilter) (tables.Query, error) {
	q := tables.Query{Kind: queue.KindThread, Owner: r.Owner, Metadata: f.Metadata, IDs: f.IDs}
	if f.Status != "" {
		q.Statuses = []string{f.Status}
	}
	if err := cmp.Or(checkLength("ids", f.IDs), web.OneOf("status", f.Status, queue.Idle, queue.Busy, queue.Interrupted, queue.Failed)); err != nil {
		return q, err
	}
	if r.Owner != "" {
		return q, nil // what is adopted has no owner
	}
	return q, s.adoptAll(r.Context())
}

func checkLength[T any](field string, items []T) error {
	if len(items) > web.MaxPage {
		return web.Invalid("%s has %d items: give at most %d", field, len(items), web.MaxPage)
	}
	return nil
}

var threadOrders = map[string]tables.Order{
	"thread_id": tables.ByID, "status": tables.ByStatus, "created_at": tables.ByCreated, "updated_at": tables.ByUpdated, "state_updated_at": tables.ByUpdated,
}

func (s *Service) searchThreads(r *web.Request) (any, error) {
	var body struct {
		threadFilter
		web.Page
		SortBy    string `json:"sort_by"`
		SortOrder string `json:"sort_order"`
		Select    []string
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	q, err := s.threadQuery(r, body.threadFilter)
	if err == nil {
		q.Limit, q.Offset, err = body.Bounds()
	}
	if err = cmp.Or(err, web.OneOf("sort_by", body.SortBy, slices.Sorted(maps.Keys(threadOrders))...), web.OneOf("sort_order", body.SortOrder, "asc", "desc")); err != nil {
		return nil, err
	}
	q.Order, q.Descending = threadOrders[body.SortBy], body.SortOrder != "asc"
	threads, err := tables.ReadAll[queue.ThreadBody](s.Queue.Tables.List(r.Context(), q))
	if err != nil {
		return nil, err
	}
	return r.List(func(add func(any) error) error {
		for _, thread := range threads {
			shown, err := s.showThread(r.Context(), thread, body.Select)
			if err = cmp.Or(err, r.Context().Err(), add(shown)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Service) countThreads(r *web.Request) (any, error) {
	var filter threadFilter
	if err := r.Decode(&filter); err != nil {
		return nil, err
	}
	q, err := s.threadQuery(r, filter)
	if err != nil {
		return nil, err
	}
	return s.Queue.Tables.Count(r.Context(), q)
}
