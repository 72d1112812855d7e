package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/runner"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/state"
)

type stateUpdate struct {
	Values  json.RawMessage
	Command runner.Command
	AsNode  string `json:"as_node"`
}

type superstep struct{ Updates []stateUpdate }

func (u stateUpdate) parse(g graph.Untyped) (graph.NodeUpdate, error) {
	if web.Given(u.Command.Resume) {
		return graph.NodeUpdate{}, web.Invalid("a state update cannot answer an interrupt: start a run with the command")
	}
	writes, err := runner.ParseWrites(g, u.Values)
	routes, commandErr := u.Command.Parse(g)
	return graph.NodeUpdate{Node: u.AsNode, Command: writes.And(routes)}, cmp.Or(err, commandErr)
}

func (s *Service) parseSteps(thread queue.Thread, given []superstep) ([][]graph.NodeUpdate, error) {
	if len(given) == 0 {
		return nil, nil
	}
	g, _, err := s.Graph(thread)
	if err = cmp.Or(err, checkLength("supersteps", given)); err != nil {
		return nil, err
	}
	steps := make([][]graph.NodeUpdate, len(given))
	for i, step := range given {
		for _, u := range step.Updates {
			update, err := u.parse(g)
			if err != nil {
				return nil, err
			}
			steps[i] = append(steps[i], update)
		}
	}
	return steps, nil
}

func (s *Service) updateState(r *web.Request) (any, error) {
	var body struct {
		stateUpdate
		Checkpoint   Address
		CheckpointID string `json:"checkpoint_id"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	thread, err := s.threadOf(r)
	if err != nil {
		return nil, err
	}
	at, err := body.Checkpoint.In(thread.ID, body.CheckpointID)
	if err != nil {
		return nil, err
	}
	g, _, err := s.Graph(thread)
	if err == nil && at.Namespace != "" {
		g, err = g.GraphAt(r.Context(), thread.ID, at)
	}
	if err != nil {
		return nil, err
	}
	update, err := body.parse(g)
	if err != nil {
		return nil, err
	}
	ref, _, err := s.update(r, thread, [][]graph.NodeUpdate{{update}}, graph.At(at))
	return object{"checkpoint": wire.Checkpoint(ref), "configurable": wire.Checkpoint(ref)}, err
}

// update saves steps by hand, and gives the thread the status that they leave.
func (s *Service) update(r *web.Request, thread queue.Thread, steps [][]graph.NodeUpdate, options ...graph.Option) (state.Ref, queue.Thread, error) {
	g, id, err := s.Graph(thread)
	if err != nil {
		return state.Ref{}, thread, err
	} else if thread.Status == queue.Busy {
		return state.Ref{}, thread, queue.Occupied(thread.ID)
	}
	ctx := context.WithoutCancel(r.Context())
	ref, err := g.UpdateSteps(ctx, thread.ID, steps, options...)
	if err != nil {
		return ref, thread, err
	}
	saved, err := s.Saver.Thread(ctx, thread.ID)
	thread, updateErr := s.Queue.UpdateThread(ctx, "", thread.ID, func(t *queue.Thread) error {
		if queue.SetGraph(t, id); saved.Status == checkpoint.Idle || saved.Status == checkpoint.Interrupted {
			t.Body.Rest = string(saved.Status)
		}
		return nil
	})
	return ref, thread, errors.Join(err, updateErr)
}
