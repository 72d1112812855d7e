package model

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/internal/vet"
	"github.com/deepstep-go/deepstep/stream"
)

// Chat asks m for a reply. Inside a graph, the reply's pieces go to the messages
// stream as they arrive.
//
// The reply has an id, and each of its tool calls has an id of its own and
// arguments that are a JSON object or marked as malformed. With an error, the
// reply holds the text that had arrived, marked Incomplete, and no tool calls.
func Chat(ctx context.Context, m Model, req Request) (Message, error) {
	if r, ok := m.(router); ok {
		return r.RouteChat(ctx, req)
	}
	call := chat
	for _, o := range slices.Backward(observe.All[chatObserver](ctx)) {
		next := call
		call = func(ctx context.Context, m Model, req Request) (Message, error) {
			return o.ObserveChat(ctx, m, req, next)
		}
	}
	return call(ctx, m, req)
}

// router is a Model that hands each request to another with Chat, so that it is the
// one that answers which is observed and vetted.
type router interface {
	RouteChat(ctx context.Context, req Request) (Message, error)
}

// chatObserver is an observe.Observer that watches model calls.
type chatObserver interface {
	ObserveChat(ctx context.Context, m Model, req Request, next func(context.Context, Model, Request) (Message, error)) (Message, error)
}

// vetter refuses a request, or returns it as it may be sent.
type vetter interface {
	VetChat(ctx context.Context, m Model, req Request) (Request, error)
}

func chat(ctx context.Context, m Model, req Request) (_ Message, err error) {
	id := ids.Message()
	if v, ok := vet.From(ctx).(vetter); ok {
		if req, err = v.VetChat(ctx, m, req); err != nil {
			return Message{ID: id, Role: RoleAssistant, Incomplete: true}, err
		}
	}
	var emit func(Chunk)
	// A call keeps the id that it had in the stream.
	var streamed []ToolCall
	if send := stream.Pieces(ctx, id); send != nil {
		emit = func(chunk Chunk) {
			known := len(streamed)
			streamed = appendCalls(streamed, chunk.ToolCalls)
			chunk.ID, chunk.ToolCalls = id, slices.Clone(streamed[known:])
			send(chunk)
		}
	}
	reply, err := m.Generate(ctx, req, emit)
	reply.ID, reply.Role = id, RoleAssistant
	switch {
	case err != nil:
		reply.Incomplete, reply.ToolCalls = true, nil
	case len(streamed) == len(reply.ToolCalls):
		reply.ToolCalls = streamed
	default:
		reply.ToolCalls = appendCalls(nil, reply.ToolCalls)
	}
	return reply, err
}

// appendCalls adds calls to a reply's, mending their ids and arguments.
func appendCalls(mended, calls []ToolCall) []ToolCall {
	for _, call := range calls {
		if call.ID == "" || slices.ContainsFunc(mended, func(c ToolCall) bool { return c.ID == call.ID }) {
			call.ID = ids.Random("call_")
		}
		switch args := bytes.TrimSpace(call.Args); {
		case call.MalformedArgs != "":
			call.Args = nil
		case len(args) == 0 || string(args) == "null":
			call.Args = json.RawMessage("{}")
		case args[0] != '{' || !json.Valid(args):
			call.Args, call.MalformedArgs = nil, string(args)
		}
		mended = append(mended, call)
	}
	return mended
}
