package api

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/state"
)

func (s *Service) stateRoutes() []web.Route {
	params := []string{"subgraphs", "select"}
	return []web.Route{
		{Pattern: "GET /threads/{thread_id}/state", Resource: web.Threads, Action: web.Read, Params: params, Handle: s.getState},
		{Pattern: "GET /threads/{thread_id}/state/{checkpoint_id}", Resource: web.Threads, Action: web.Read, Params: params, Handle: s.getState},
		{Pattern: "POST /threads/{thread_id}/state/checkpoint", Resource: web.Threads, Action: web.Read, Handle: s.getStateAt},
		{Pattern: "POST /threads/{thread_id}/state", Resource: web.Threads, Action: web.Update, Handle: s.updateState},
		{Pattern: "POST /threads/{thread_id}/history", Resource: web.Threads, Action: web.Read, Handle: s.history},
		{Pattern: "PATCH /threads/{thread_id}/state", Unsupported: "checkpoints never change, so patch the thread's metadata"},
	}
}

// Address is a checkpoint as a request names it.
type Address struct {
	Thread     string `json:"thread_id"`
	Namespace  string `json:"checkpoint_ns"`
	Checkpoint string `json:"checkpoint_id"`
	// Map repeats the ancestors of a subgraph's checkpoint, which that one records itself.
	Map json.RawMessage `json:"checkpoint_map,omitempty"`
}

// In returns the address within a thread. The id, unless empty, replaces its own.
func (a Address) In(thread, id string) (state.Ref, error) {
	if a.Thread != "" && a.Thread != thread {
		return state.Ref{}, web.Invalid("the checkpoint belongs to thread %.100q, and the request is for %.100q: make them agree", a.Thread, thread)
	}
	return state.Ref{Namespace: a.Namespace, Checkpoint: cmp.Or(id, a.Checkpoint)}, nil
}

// Graph returns the graph that reads a thread, and its id.
func (s *Service) Graph(thread queue.Thread) (graph.Untyped, string, error) {
	for id, g := range s.Graphs {
		if id == thread.Body.Graph || (thread.Body.Graph == "" && len(s.Graphs) == 1) {
			return g, id, nil
		}
	}
	if thread.Body.Graph != "" {
		return graph.Untyped{}, "", web.Conflict("thread %.100q belongs to the graph %q: serve that graph", thread.ID, thread.Body.Graph)
	}
	return graph.Untyped{}, "", web.Conflict("thread %.100q has no graph yet: start a run on it, or create it with a graph_id", thread.ID)
}

// blank reports whether a thread has no checkpoints, and so can be read without a graph.
func (s *Service) blank(ctx context.Context, thread queue.Thread) bool {
	_, err := s.Saver.Thread(ctx, thread.ID)
	return unsaved(err)
}

func (s *Service) snapshot(ctx context.Context, thread queue.Thread, options ...graph.Option) (wire.Snapshot, error) {
	g, _, err := s.Graph(thread)
	if err == nil {
		return g.State(ctx, thread.ID, options...)
	} else if s.blank(ctx, thread) {
		err = nil
	}
	return wire.Snapshot{}, err
}

// selectState is web.Select, which also takes "values.NAME" for one channel.
func selectState(shown object, fields []string) (object, error) {
	var whole []string
	some := object{}
	values, _ := shown["values"].(object)
	for _, field := range fields {
		name, one := strings.CutPrefix(field, "values.")
		if value, ok := values[name]; one && ok {
			some[name] = value
		} else if field == "values" {
			maps.Copy(some, values)
		}
		if one {
			field = "values"
		}
		whole = append(whole, field)
	}
	if len(fields) > 0 && values != nil {
		shown["values"] = some
	}
	return web.Select(shown, whole)
}

type stateRequest struct {
	Checkpoint Address
	Subgraphs  bool
	Select     []string
}

func (s *Service) getState(r *web.Request) (any, error) {
	subgraphs, err := r.Flag("subgraphs")
	if err != nil {
		return nil, err
	}
	return s.showState(r, stateRequest{Address{Checkpoint: r.PathValue("checkpoint_id")}, subgraphs, r.Params("select")})
}

func (s *Service) getStateAt(r *web.Request) (any, error) {
	var body stateRequest
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	return s.showState(r, body)
}

func (s *Service) showState(r *web.Request, asked stateRequest) (any, error) {
	thread, err := s.threadOf(r)
	if err != nil {
		return nil, err
	}
	at, err := asked.Checkpoint.In(thread.ID, "")
	if err != nil {
		return nil, err
	}
	options := []graph.Option{graph.At(at)}
	if asked.Subgraphs {
		options = append(options, graph.Subgraphs())
	}
	snapshot, err := s.snapshot(r.Context(), thread, options...)
	if err != nil {
		return nil, err
	}
	return selectState(wire.State(thread.ID, snapshot), asked.Select)
}

// bound is the checkpoint before which a history starts: its id, its address, or a
// config that holds its address.
type bound string

func (b *bound) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(b)) == nil {
		return nil
	}
	var given struct {
		Address
		Configurable Address
	}
	err := web.Unmarshal(data, &given)
	*b = bound(cmp.Or(given.Checkpoint, given.Configurable.Checkpoint))
	return err
}

func (s *Service) history(r *web.Request) (any, error) {
	var body struct {
		Limit      *int
		Before     bound
		Metadata   web.Metadata
		Checkpoint Address
		Select     []string
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	thread, err := s.threadOf(r)
	if err != nil {
		return nil, err
	}
	limit, _, pageErr := web.Page{Limit: body.Limit}.Bounds()
	at, err := body.Checkpoint.In(thread.ID, "")
	if err = cmp.Or(pageErr, err); err != nil || s.blank(r.Context(), thread) {
		return []object{}, err
	}
	g, _, err := s.Graph(thread)
	if err != nil {
		return nil, err
	}
	history := g.History(r.Context(), thread.ID, graph.At(at), graph.Limit(limit), graph.Before(string(body.Before)), graph.Matching(body.Metadata))
	return r.List(func(add func(any) error) error {
		var later wire.Snapshot
		for snapshot, err := range history {
			if err != nil {
				return err
			}
			shown, err := selectState(wire.PastState(thread.ID, snapshot, later), body.Select)
			if err = cmp.Or(err, add(shown)); err != nil {
				return err
			}
			later = snapshot
		}
		return nil
	})
}
