package remote

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/cenkalti/backoff/v7"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/stream"
)

var errLeft = errors.New("the consumer has left")

// Stream yields a run's events from its first, until it ends. In the Messages mode their
// Data is a model.Chunk or a model.Message; in any other it is a json.RawMessage. A
// failure is the last thing yielded: a *RunError, if it is the run's.
//
// A stream that drops is reopened, without gaps or repeats. Leaving the loop does not
// stop the run.
func (g *Graph) Stream(ctx context.Context, run Run) iter.Seq2[stream.Event, error] {
	return func(yield func(stream.Event, error) bool) {
		err := g.follow(ctx, run, func(name string, data json.RawMessage) error {
			event, err := eventOf(name, data)
			if err == nil && event.Data != nil && !yield(event, nil) {
				return errLeft
			}
			return err
		})
		if err != nil && !errors.Is(err, errLeft) {
			yield(stream.Event{}, err)
		}
	}
}

// eventOf leaves Data nil if there is nothing to tell.
func eventOf(name string, data json.RawMessage) (stream.Event, error) {
	path := strings.Split(name, "|")
	event := stream.Event{Mode: stream.Mode(path[0]), Namespace: path[1:], Data: data}
	if event.Mode != stream.Messages {
		return event, nil
	}
	var piece served
	var about struct {
		Node  string `json:"langgraph_node"`
		Step  int    `json:"langgraph_step"`
		Graph string `json:"lc_agent_name"`
		Cause string `json:"lc_subagent_tool_call_id"`
	}
	if json.Unmarshal(data, &[]any{&piece, &about}) != nil {
		return event, errForeign
	}
	event.Node, event.Step, event.Graph, event.Cause, event.Data = about.Node, about.Step, about.Graph, about.Cause, nil
	if m := model.Message(piece); m.Role != "AIMessageChunk" {
		event.Data = m
	} else if len(m.Content)+len(m.ToolCalls) > 0 {
		event.Data = model.Chunk{ID: m.ID, Text: m.Text(), Thinking: m.Thinking(), ToolCalls: m.ToolCalls}
	}
	return event, nil
}

// follower reads a run's stream, over as many connections as it takes.
type follower struct {
	graph  *Graph
	handle func(name string, data json.RawMessage) error
	// last is the id of the last whole event.
	last  string
	ended bool
	// outcome is set once ended is.
	outcome error
}

// follow has handle take each of a run's events, and returns how the run ended.
func (g *Graph) follow(ctx context.Context, run Run, handle func(name string, data json.RawMessage) error) error {
	f := &follower{graph: g, handle: handle}
	for !f.ended {
		// The patience starts afresh after each connection that showed life.
		err := g.persist(ctx, func() error { return g.exchange(ctx, http.MethodGet, run.path()+"/stream", nil, f.last, f.read) })
		if err != nil {
			return err
		}
	}
	return f.outcome
}

// read takes server-sent events. It fails only if it got neither one nor a heartbeat.
func (f *follower) read(body io.Reader) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxAnswer)
	var id, name, data string
	alive := false
	for !f.ended && lines.Scan() {
		switch field, value, _ := strings.Cut(lines.Text(), ":"); {
		case field == "id":
			id = strings.TrimSpace(value)
		case field == "event":
			name = strings.TrimSpace(value)
		case field == "data":
			data += strings.TrimSpace(value)
		case field == "" && value != "":
			alive = true
		case field == "" && name != "":
			f.take(name, json.RawMessage(data))
			f.last, alive, id, name, data = cmp.Or(id, f.last), true, "", "", ""
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return backoff.Permanent(errForeign)
	case alive:
		return nil
	default:
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
}

func (f *follower) take(name string, data json.RawMessage) {
	var run Run
	switch name {
	case "metadata":
	case "error":
		if f.ended, f.outcome = true, errForeign; json.Unmarshal(data, &run.Failure) == nil {
			f.outcome = f.graph.redacted(run).err()
		}
	case "end":
		if f.ended, f.outcome = true, errForeign; json.Unmarshal(data, &run) == nil {
			f.outcome = run.err()
		}
	default:
		f.outcome = f.handle(name, data)
		f.ended = f.outcome != nil
	}
}
